// One person's time at the page. All that the page knows of them is here, and goes when it ends.

import { isShared } from "./address.js";
import { noteBacklog } from "./backlog.js";
import { Client } from "./deniable.js";
import { watchIdle } from "./idle.js";
import { chooseLanguage, say, unworded } from "./language.js";
import { blank, button, outcome, problemWords, show } from "./screen.js";

export const MAX_EPSILON = 10;
const RETRY_MS = 5000;

/** For a browser that stores nothing. It outlives a visit, so that what is queued in it is still sent. */
let unsaved;

function forgetfulStorage() {
  let text;
  return { update: async (_, change) => void (text = change(text)) };
}

/** Once it has ended, whatever it was waiting for can no longer reach the screen. */
export class Visit {
  shared = isShared();
  client;
  status;
  drafts = {};
  consented = false;
  /** Whether they have said that they are not the person who answered here before. */
  isSomeoneElse = false;
  /** Whether the person has begun to answer, and so made the link's invitation theirs. */
  begun = false;
  ended = false;
  /** Called when the report's fate changes. */
  onfate = () => {};
  #retry;
  #stopWatching = () => {};

  /** `restart()` begins another visit at the present address, and `nextPerson()` one for someone else. */
  constructor(session, { restart, nextPerson }) {
    Object.assign(this, { session, restart, nextPerson });
  }

  get isUnsaved() {
    return Boolean(unsaved);
  }

  async open() {
    const collectorPage = { session: this.shared ? this.session : undefined };
    // A shuffler serves this page itself, so to run the page is already to trust it.
    const limits = { maxEpsilon: MAX_EPSILON, trustShuffler: true };
    this.client = await openLifting(location.href, { collectorPage, storage: unsaved, ...limits });
    this.status = await this.client.status();
    chooseLanguage(this.client.survey);
  }

  end() {
    blank(); // First, since a browser may cut a script short as the page is left.
    this.ended = true;
    clearTimeout(this.#retry);
    this.#stopWatching();
  }

  show(screen) {
    if (!this.ended) show(this.client?.survey ?? {}, screen);
  }

  /** Show a question, and resolve to the place of the button that the person presses. */
  ask(texts, ...keys) {
    return new Promise((resolve) => {
      const buttons = () => keys.map((key, place) => button("button", say(key), () => resolve(place)));
      this.show(() => unworded(() => outcome("pause", texts(), buttons())));
    });
  }

  fail(error) {
    const retry = () => button("button", say("respondent.retry"), () => this.restart());
    // Before there is a client, only a swapped key can count as a change, and nothing need have been answered.
    if (!this.client && error.code === "survey_changed") error = { code: "key_changed" };
    const isFinal = ["wrong_host", "insecure_link"].includes(error.code);
    this.show(() => outcome("pause", problemWords(error), !isFinal && retry()));
  }

  /** On a shared computer, make way for the next person after this long without use. */
  clearWhenIdle(seconds) {
    this.#stopWatching();
    if (this.shared && !this.ended) this.#stopWatching = watchIdle(seconds, this.nextPerson);
  }

  /** Send what is queued, whoever made it, and keep trying for as long as the page is open. */
  async deliver() {
    if (this.status) this.note(await this.client.flush().catch(() => ({ ...this.status, refused: [] })));
  }

  /** Take in what `submit` or `flush` gave. */
  note(status) {
    noteBacklog(status, this.ended);
    if (this.ended) return;
    const { state, error } = this.status;
    this.status = status;
    if (state !== status.state || error?.code !== status.error?.code) this.onfate();
    clearTimeout(this.#retry);
    if (status.queued || status.state === "queued")
      this.#retry = setTimeout(() => this.deliver(), Math.max(status.retryAt - Date.now(), RETRY_MS));
  }
}

/** Each refusal that is lifted here is put to the person before they answer, and they decide. */
async function openLifting(link, options) {
  try {
    return await Client.open(link, options);
  } catch (error) {
    if (error.code === "unprotected" && !options.allowUnprotected) options.allowUnprotected = error.questions;
    else if (error.code === "per_round" && !options.allowPerRound) options.allowPerRound = true;
    else if (error.code === "epsilon_too_large" && options.maxEpsilon === MAX_EPSILON)
      options.maxEpsilon = error.permanentEpsilon;
    else if (error.code === "no_storage" && !options.storage) options.storage = unsaved ??= forgetfulStorage();
    else throw error;
    return openLifting(link, options);
  }
}
