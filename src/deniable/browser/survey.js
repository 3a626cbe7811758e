// A resolved survey, checked again here. Its costs are derived from its mechanisms, never read.

import { checkBranches, withFollowUps } from "./branching.js";
import { fingerprintOf } from "./canonical.js";
import { fromDict, ratios } from "./descriptions.js";
import { binsOf } from "./domains/bins.js";
import { checkVersion, demand, whole } from "./errors.js";
import { epsilonOf, larger, times } from "./exact.js";
import { holds, IN_TABLES, isMember, memberFrom, readTables } from "./joint.js";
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

function readQuestion(entry) {
  demand(typeof entry?.id === "string", "a question has no id");
  const { id, protect, show_if: showIf = {} } = entry;
  const mechanism = (entry.mechanism?.mechanism === IN_TABLES ? memberFrom : fromDict)(entry.mechanism);
  demand(protect === (entry.mechanism.mechanism !== "unprotected"), `protect does not fit the mechanism of "${id}"`);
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
function meaningOf({ id, ask, rounds, questions, tables = [] }) {
  const ofQuestion = ({ protect, mechanism, show_if, bins }) => ({
    protect,
    mechanism,
    ...(Object.keys(show_if ?? {}).length && { show_if }),
    ...(bins && { bins }),
  });
  const meanings = questions.map(ofQuestion);
  const isNew = meanings.some(({ mechanism, show_if, bins }) => show_if || bins || mechanism.version > 1);
  const byId = Object.fromEntries(questions.map((entry, place) => [entry.id, meanings[place]]));
  const byTable = Object.fromEntries(
    tables.map(({ questions, mechanism }) => [questions.join("+"), { questions, mechanism }]),
  );
  return { id, ask, questions: byId, ...(isNew && rounds && { rounds }), ...(tables.length && { tables: byTable }) };
}

/**
 * `units` are what has reports: each question that is in no table, and then each table. A submission
 * holds just one of the `alternatives`, drawn before any answer is read, and every other unit.
 */
function unitsOf(questions, tables, ask, round) {
  const units = [...questions.filter((question) => !isMember(question)), ...tables];
  for (const { id, mechanism } of units.filter(({ protect }) => protect)) {
    demand(mechanism.epsilon < Infinity, `"${id}" is protected, yet a report can prove its answer`);
    demand(!round || mechanism.permanentEpsilon, `rounds would wear down the noise of "${id}"`);
  }
  const isAlternative = ({ protect }) => ask === "one" && (protect || !tables.length);
  const [alternatives, alwaysSent] = [units.filter(isAlternative), units.filter((unit) => !isAlternative(unit))];
  demand(alwaysSent.length <= 500, "a submission would hold more than 500 reports");
  const width = ({ mechanism }) => Math.ceil(mechanism.reportBits / 8);
  const bytes = alwaysSent.reduce((sum, unit) => sum + width(unit), Math.max(0, ...alternatives.map(width)));
  demand(bytes <= 2 ** 19, "a submission would pass 512 KB");
  return { units, alternatives };
}

/** The cost of these units, `once` or `ever`. */
function totalOf(units, kind, ask) {
  const costs = units.filter(({ protect }) => protect).map(({ mechanism }) => ratios.get(mechanism)[kind]);
  return epsilonOf(costs.length ? costs.reduce(ask === "one" ? larger : times) : null);
}

export function readSurvey(document) {
  demand(document?.format === SURVEY_FORMAT, "it is not a resolved survey");
  checkVersion(document, "survey", 2);
  const { id, ask, tables = [] } = document;
  const round = currentRound(document);
  whole(Array.isArray(document.questions) && document.questions.length, "the number of questions", 1, 500);
  demand(ask === "all" || ask === "one", 'ask must be "all" or "one"');
  const questions = document.questions.map(readQuestion);
  demand(new Set(questions.map((q) => q.id)).size === questions.length, "two questions have the same id");
  const { units, alternatives } = unitsOf(questions, readTables(tables, questions), ask, round);
  checkBranches(questions, ask);
  const fingerprint = fingerprintOf(meaningOf(document));
  demand(fingerprint === document.fingerprint, "it does not match its fingerprint");
  for (const question of questions) {
    const bearing = question.protect ? withFollowUps(question, questions) : [];
    const holders = units.filter((unit) => bearing.some((one) => holds(unit, one)));
    question.totalEpsilon = totalOf(holders, "once", ask);
    question.totalPermanentEpsilon = totalOf(holders, "ever", ask);
  }
  return {
    ...Object.fromEntries(
      ["title", "intro", "consent", "contact", "language", "thanks"].map((key) => [key, wordingOf(document[key])]),
    ),
    completionUrl: webLink(document.completion_url),
    translations: translationsIn(document),
    id,
    ask,
    questions,
    units,
    alternatives,
    fingerprint,
    round,
    epsilon: totalOf(units, "once", ask),
    permanentEpsilon: totalOf(units, "ever", ask),
    closed: document.closed === true,
    invitations: document.invitations === true,
  };
}
