// A resolved survey, checked again here. Its costs are derived from its mechanisms, never read.

import { checkBranches, withFollowUps } from "./branching.js";
import { fingerprintOf } from "./canonical.js";
import { fromDict, ratios } from "./descriptions.js";
import { binsOf } from "./domains/bins.js";
import { checkVersion, demand, whole } from "./errors.js";
import { epsilonOf, larger, times } from "./exact.js";
import { labelsFor, translationsIn, webLink, wordingOf } from "./wording.js";

/** Stands for the numbered round of a device's first contact, which a first launch offline cannot know. */
export const FIRST_ROUND = "first";
export const SURVEY_FORMAT = "deniable-survey";

/** Days come from the device's clock, unless the collector's is at most a day from it. */
function currentRound({ rounds, round }) {
  if (rounds == null) return null;
  const day = (offset) => new Date(Date.now() + offset * 86_400_000).toISOString().slice(0, 10);
  if (rounds === "daily") return [-1, 0, 1].map(day).includes(round) ? round : day(0);
  demand(
    rounds === "manual" && (round == null || (typeof round === "string" && /^\d{1,9}$/.test(round))),
    "its rounds are neither daily nor numbered",
  );
  return round ?? FIRST_ROUND;
}

/** No fingerprint covers this, yet it decides how often a respondent reports. */
export const kindOfRounds = ({ rounds }) => rounds ?? "none";

function readQuestion(entry, round) {
  demand(typeof entry?.id === "string", "a question has no id");
  const [mechanism, { id, protect, show_if: showIf = {} }] = [fromDict(entry.mechanism), entry];
  demand(protect === (entry.mechanism.mechanism !== "unprotected"), `protect does not fit the mechanism of "${id}"`);
  demand(!protect || mechanism.epsilon < Infinity, `"${id}" is protected, yet a report can prove its answer`);
  demand(!protect || !round || mechanism.permanentEpsilon, `rounds would wear down the noise of "${id}"`);
  demand(showIf && typeof showIf === "object", `show_if of "${id}" is not a table`);
  const { bins = null, categoryOf = (answer) => answer } = entry.bins ? binsOf(entry.bins, mechanism) : {};
  return {
    id,
    text: wordingOf(entry.text),
    type: bins ? "number" : mechanism.type,
    protect,
    mechanism,
    labels: labelsFor(entry.labels, mechanism.description),
    ordered: entry.ordered === true,
    showIf,
    bins,
    translations: translationsIn(entry),
    /** What the mechanism takes for an answer. It throws if the answer will not do. */
    toSend(answer) {
      const sent = categoryOf(answer);
      mechanism.check(sent);
      return sent;
    },
  };
}

/** All that decides what a report means. Version 1 knows none of the optional keys. */
function meaningOf({ id, ask, rounds, questions }) {
  const ofQuestion = ({ protect, mechanism, show_if, bins }) => ({
    protect,
    mechanism,
    ...(Object.keys(show_if ?? {}).length && { show_if }),
    ...(bins && { bins }),
  });
  const meanings = questions.map(ofQuestion);
  const isNew = meanings.some(({ mechanism, show_if, bins }) => show_if || bins || mechanism.version > 1);
  const byId = Object.fromEntries(questions.map((entry, place) => [entry.id, meanings[place]]));
  return { id, ask, questions: byId, ...(isNew && rounds && { rounds }) };
}

/** The cost of these questions, `once` or `ever`. */
function totalOf(questions, kind, combine = times) {
  const costs = questions.filter(({ protect }) => protect).map(({ mechanism }) => ratios.get(mechanism)[kind]);
  return epsilonOf(costs.length ? costs.reduce(combine) : null);
}

export function readSurvey(document) {
  demand(document?.format === SURVEY_FORMAT, "it is not a resolved survey");
  checkVersion(document, "survey", 2);
  const { id, ask } = document;
  const round = currentRound(document);
  whole(Array.isArray(document.questions) && document.questions.length, "the number of questions", 1, 500);
  demand(ask === "all" || ask === "one", 'ask must be "all" or "one"');
  const questions = document.questions.map((entry) => readQuestion(entry, round));
  demand(new Set(questions.map((q) => q.id)).size === questions.length, "two questions have the same id");
  demand(questions.reduce((sum, q) => sum + q.mechanism.reportBits, 0) <= 2 ** 22, "a submission would pass 512 KB");
  checkBranches(questions, ask);
  const fingerprint = fingerprintOf(meaningOf(document));
  demand(fingerprint === document.fingerprint, "it does not match its fingerprint");
  for (const question of questions) {
    const bearing = question.protect ? withFollowUps(question, questions) : [];
    question.totalEpsilon = totalOf(bearing, "once");
    question.totalPermanentEpsilon = totalOf(bearing, "ever");
  }
  const combine = ask === "one" ? larger : times;
  return {
    ...Object.fromEntries(
      ["title", "intro", "consent", "contact", "language", "thanks"].map((key) => [key, wordingOf(document[key])]),
    ),
    completionUrl: webLink(document.completion_url),
    translations: translationsIn(document),
    id,
    ask,
    questions,
    fingerprint,
    round,
    epsilon: totalOf(questions, "once", combine),
    permanentEpsilon: totalOf(questions, "ever", combine),
    closed: document.closed === true,
    invitations: document.invitations === true,
  };
}
