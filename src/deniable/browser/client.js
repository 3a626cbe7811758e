// The client: it randomizes answers, stores the reports, and only then sends them.

import { shownQuestions } from "./branching.js";
import { drawReports, readAnswers } from "./drawing.js";
import { findSurvey, mayAnswer, nameMechanisms, tieTo } from "./editions.js";
import { demand, fail } from "./errors.js";
import { holds } from "./joint.js";
import { checkLimits, lifetimeBudgetFor, limitsIn, trustedEpsilon } from "./limits.js";
import { readLink } from "./link.js";
import { eraseUnprotected, holderName, moveToEnd, predecessorOf, SHARED, updateInSession } from "./people.js";
import { postBatch, sealedBatch } from "./posting.js";
import { randomId, uniform } from "./randomness.js";
import { checkRoute, pinKey } from "./route.js";
import { backOff, claim, enqueue, isPaused, named, ownPart, release, settle, updateRecord } from "./state.js";
import { browserStorage } from "./storage.js";
import { FIRST_ROUND, kindOfRounds, readSurvey } from "./survey.js";
import { acknowledges, refusalIn, request } from "./transport.js";

const BATCH = 50;
const POLL_MS = 100;
const CHECK_MS = 3000;

/** One respondent's device, for one survey and its current round. Get one from `Client.open`. */
export class Client {
  #api;
  #key;
  #storage;
  /**
   * An option of the collector's own page, which ships with this module. No other caller may count on it.
   * With it, each invitation is a respondent of its own, delivered unprotected answers are erased, and
   * there are `answeredBefore` and `takeOver`. Its `session`, if any, holds the respondent in place of the storage.
   */
  #collectorPage;
  /**
   * An option of bundles, which also ship with this module. With it, opening makes no request, the round is
   * its `round`, `submit` only queues, and at the lifetime budget there are free reports in place of an error.
   */
  #bundle;
  #respondent;
  /** What is stored of a person goes under this: the respondent, perhaps with the invitation. */
  #name;
  #invitation;
  #budget;
  /** With a shuffler: the pinned key, and the central epsilon if the shuffler is trusted. */
  #publicKey;
  #central;
  #document;
  #isShipped;
  /** With ask = "one", the id of the unit that was drawn. */
  #drawn;
  survey;
  /** The tables and lone questions that this respondent sends a report for. */
  units;
  /** Those to ask: all whose answers the `units` hold, in the survey's order. */
  questions;

  static async open(link, options = {}) {
    const { respondent = "", storage = browserStorage, survey: shipped, collectorPage, bundle } = options;
    const { id, api, key, invitation } = readLink(link);
    const limits = limitsIn(options);
    const client = new Client();
    client.#api = api;
    client.#key = key;
    client.#storage = storage;
    client.#collectorPage = collectorPage;
    if (collectorPage) client.takeOver = client.#takeOver;
    client.#respondent = collectorPage?.session ? SHARED : String(respondent);
    client.#name = holderName(client.#respondent, collectorPage && invitation);
    client.#invitation = invitation;
    client.#bundle = bundle;
    client.#isShipped = Boolean(shipped);

    const stored = () => client.#update((record) => record);
    const document = (client.#document = bundle ? shipped : await findSurvey(api, shipped, stored, client.#name));
    const survey = (client.survey = { ...readSurvey(document), ...(bundle && { round: bundle.round }) });
    demand(survey.id === id, "it is not the one that the link names");
    const isOther = () =>
      readSurvey(shipped).fingerprint !== survey.fingerprint || kindOfRounds(shipped) !== kindOfRounds(document);
    if (shipped && shipped !== document && isOther()) {
      fail(
        "survey_changed",
        "The collector's survey is not the one that was shipped. Ship the new one if you accept it.",
      );
    }
    if (survey.shuffler) await checkRoute(api, document);
    checkLimits(survey, limits);
    client.#central = trustedEpsilon(survey, limits);
    client.#budget = lifetimeBudgetFor(survey, limits);
    const { units, alternatives } = survey;
    client.#drawn = await client.#update((record) => {
      if (survey.shuffler) client.#publicKey = pinKey(record, document, shipped);
      nameMechanisms(record, record.survey);
      if (!bundle) record.survey = document;
      if (document.rounds === "manual") record.firstRound ??= document.round;
      if (!alternatives.length) return undefined;
      // The draw is kept, so that neither a reload nor a new round can change the unit.
      const { draws } = client.#own(record).person;
      return named(draws, survey.fingerprint, { id: alternatives[uniform(alternatives.length)].id }).id;
    });
    client.units = units.filter((unit) => unit.id === client.#drawn || !alternatives.includes(unit));
    client.questions = survey.questions.filter((question) => client.units.some((unit) => holds(unit, question)));
    return client;
  }

  /** Those of `questions` that these answers leave visible. The rest are sent as missing. */
  shown(answers) {
    return shownQuestions(this.questions, answers);
  }

  /** Where this respondent stands in this round. */
  status() {
    return this.#update((record) => {
      const { person, turn } = this.#own(record);
      const { state = "unanswered", submission, error } = turn;
      const changed = !mayAnswer(person, this.#document, this.#isShipped);
      const cost = { lifetimeEpsilon: person.spent, lifetimeBudget: this.#budget };
      return {
        state: changed ? "changed" : state,
        submission,
        error,
        ...cost,
        ...(this.#collectorPage && { answeredBefore: Boolean(predecessorOf(record, this.#respondent, person)) }),
        queued: record.queue.length,
        retryAt: record.retryAt,
      };
    });
  }

  /**
   * Randomize, store, then send. In a round that is already answered, `answers` is not read.
   *
   * `lifetimeBudget` replaces the client's for this call. Opening another client to raise it would
   * make a request, and so tell the collector that the answer is a new one.
   */
  async submit(answers, { lifetimeBudget = this.#budget } = {}) {
    if (!(lifetimeBudget > 0)) fail("invalid_option", "lifetimeBudget must be above 0.");
    const { fingerprint, ask, round, closed } = this.survey;
    const drawn = await this.#update((record) => {
      const { person, turn } = this.#own(record);
      nameMechanisms(record, this.#document);
      // A bundle never reads the collector's survey, so any change is its app's own.
      if (!this.#bundle && !mayAnswer(person, this.#document, this.#isShipped)) {
        fail(
          "survey_changed",
          "The survey has changed since it was answered here, and a second draw would cost more privacy.",
        );
      }
      tieTo(person, this.#document);
      const isNew = !turn.submission;
      if (isNew && closed) fail("survey_closed", "This survey is closed.");
      if (isNew) {
        if (ask === "one") named(person.draws, fingerprint, { id: this.#drawn }); // `forget` erases the draw.
        const given = readAnswers(answers, this.questions, this.survey);
        const terms = { round, budget: lifetimeBudget, neverSilent: Boolean(this.#bundle), central: this.#central };
        const reports = drawReports(this.units, given, person, terms);
        turn.submission = { id: randomId(), reports, ...(round && { round }) };
        turn.publicKey = this.#publicKey;
      }
      if (turn.state === "sent" || (this.#bundle && !isNew)) return undefined;
      enqueue(record, turn, fingerprint, this.#invitation);
      // Erasing a bundle's queue then erases the reports.
      if (this.#bundle) Object.assign(turn, { submission: { id: turn.submission.id }, publicKey: undefined });
      moveToEnd(record, person);
      return isNew ? turn.submission : undefined;
    });
    if (this.#bundle) return undefined;
    return { ...(await this.flush()), drew: Boolean(drawn), ...(drawn && { submission: drawn }) };
  }

  /** Send what is queued, unless the collector has asked for a pause. A failed network is no error. */
  async flush() {
    const [refused, update] = [[], (change) => this.#update(change)];
    for (let size = BATCH; ;) {
      const claimed = await this.#update((record) => {
        // Another tab cannot tell a session what became of its submission. Sending it again does.
        const { person, turn } = this.#own(record);
        if (this.#collectorPage?.session && turn.state === "queued")
          enqueue(record, turn, person.fingerprint, this.#invitation);
        return record.queue.length && !isPaused(record) && claim(record, size);
      });
      if (!claimed) break;
      const batch = await sealedBatch(claimed, update);
      if (!batch.length) {
        await new Promise((resume) => setTimeout(resume, POLL_MS)); // Other tabs have the rest, and may fail.
        continue;
      }
      const reply = await postBatch(this.#api, this.survey, batch, update);
      const [isSent, refusal] = [acknowledges(reply, batch.length), refusalIn(reply)];
      await this.#update((record) => {
        release(record, batch);
        if (isSent || (refusal && batch.length === 1)) settle(record, batch, refusal);
        else if (reply.status && !refusal) backOff(record, reply.headers.get("Retry-After"));
      });
      if (isSent) continue;
      if (!refusal) break;
      if (batch.length === 1) refused.push(refusal);
      else size = 1; // A batch is all or nothing, and one bad submission must not sink the rest.
    }
    return { ...(await this.status()), refused };
  }

  /** The refusal that the link's invitation would meet in this round. Nothing, if there is none or no reply. */
  async checkInvitation() {
    const { invitations, round } = this.survey;
    if (!invitations) return undefined;
    if (!this.#invitation) return { code: "invitation_required", message: "This survey needs an invitation." };
    const isTaken = (entry) => entry.invitation === this.#invitation && (entry.submission.round ?? null) === round;
    if (await this.#update(({ queue }) => queue.some(isTaken)))
      return { code: "invitation_used", message: "A submission with this invitation is waiting on this device." };
    const body = { invitation: this.#invitation, round: round === FIRST_ROUND ? null : round };
    const reply = await request(`${this.#api}/invitations/check`, body, CHECK_MS);
    return reply.status === 403 ? refusalIn(reply) : undefined;
  }

  /**
   * The link's holder is the person who last answered here: carry on with their noise, and with any
   * report that was refused. Gives false, and changes nothing, if they have a report in this round.
   */
  #takeOver() {
    return this.#update((record) => {
      const { person } = this.#own(record);
      const before = predecessorOf(record, this.#respondent, person);
      if (!before) return true;
      if (["queued", "sent"].includes(ownPart(record, before.name, this.survey.round).turn.state)) return false;
      record.people = record.people.filter((other) => other !== person);
      before.name = this.#name;
      return true;
    });
  }

  /** Erase this respondent from the device. A submission that is still queued stays queued. */
  async forget() {
    await this.#update((record) => (record.people = record.people.filter(({ name }) => name !== this.#name)));
  }

  #own(record) {
    return ownPart(record, this.#name, this.survey.round);
  }

  #update(change) {
    const update = (rewrite) => updateRecord(this.#storage, this.#key, rewrite);
    if (!this.#collectorPage) return update(change);
    const { session } = this.#collectorPage;
    const tidily = (record) => {
      const result = change(record);
      if (this.survey) eraseUnprotected(record, this.survey);
      return result;
    };
    return session ? updateInSession(session, update, tidily) : update(tidily);
  }
}
