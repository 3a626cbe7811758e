// A resolved survey, checked again here. Its costs are derived from its mechanisms, never read.

import { checkBranches, withFollowUps } from "./branching.js";
import { fingerprintOf } from "./canonical.js";
import { fromDict, ratios } from "./descriptions.js";
import { binsOf } from "./domains/bins.js";
import { checkVersion, demand, whole } from "./errors.js";
import { epsilonOf, larger, times } from "./exact.js";
import { holds, IN_TABLES, isMember, memberFrom, readTables } from "./joint.js";
import { DAY_MS, MOST_IN_A_YEAR, roundAt } from "./rounds.js";
import { SEAL_BYTES } from "./sealing.js";
import { publicKeyIn, readShuffler } from "./shuffling.js";
import { labelsFor, translationsIn, webLink, wordingOf } from "./wording.js";

/** Stands for the numbered round of a device's first contact, which a first launch offline cannot know. */
export const FIRST_ROUND = "first";
export const SURVEY_FORMAT = "deniable-survey";

/** Calendar rounds come from the device's clock, unless the collector's is at most a day from it. */
function currentRound({ rounds, round }) {
  if (rounds == null) return null;
  const at = (days) => roundAt(rounds, Date.now() + days * DAY_MS);
  if (MOST_IN_A_YEAR.has(rounds)) return [-1, 0, 1].map(at).includes(round) ? round : at(0);
  demand(
    rounds === "manual" && (round == null || (typeof round === "string" && /^\d{1,9}$/.test(round))),
    "its rounds are neither of the calendar nor numbered",
  );
  return round ?? FIRST_ROUND;
}

/** Not every fingerprint covers this, yet it decides how often a respondent reports. */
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
function meaningOf({ id, ask, rounds, questions, tables = [], edition = 1, budget_per = "lifetime", shuffler }) {
  const ofQuestion = ({ protect, mechanism, show_if, bins }) => ({
    protect,
    mechanism,
    ...(Object.keys(show_if ?? {}).length && { show_if }),
    ...(bins && { bins }),
  });
  const meanings = questions.map(ofQuestion);
  const series = {
    ...(edition > 1 && { edition }),
    ...(budget_per !== "lifetime" && { budget_per }),
    ...(shuffler && { shuffler }),
  };
  const isNew =
    Object.keys(series).length > 0 ||
    ["weekly", "monthly"].includes(rounds) ||
    meanings.some(({ mechanism, show_if, bins }) => show_if || bins || mechanism.version > 1);
  const byId = Object.fromEntries(questions.map((entry, place) => [entry.id, meanings[place]]));
  const byTable = Object.fromEntries(
    tables.map(({ questions, mechanism }) => [questions.join("+"), { questions, mechanism }]),
  );
  const more = { ...(isNew && rounds && { rounds }), ...(tables.length && { tables: byTable }) };
  return { id, ask, questions: byId, ...more, ...series };
}

/**
 * `units` are what has reports: each question that is in no table, and then each table. A submission
 * holds just one of the `alternatives`, drawn before any answer is read, and every other unit.
 */
function unitsOf(questions, tables, { ask, shuffler }, round, isPerRound) {
  const units = [...questions.filter((question) => !isMember(question)), ...tables];
  for (const { id, mechanism } of units.filter(({ protect }) => protect)) {
    demand(mechanism.epsilon < Infinity, `"${id}" is protected, yet a report can prove its answer`);
    if (isPerRound) demand(!mechanism.permanentEpsilon, `"${id}" remembers its noise, yet its budget is per round`);
    else demand(!round || mechanism.permanentEpsilon, `rounds would wear down the noise of "${id}"`);
  }
  const isAlternative = ({ protect }) => ask === "one" && (protect || !tables.length);
  const [alternatives, alwaysSent] = [units.filter(isAlternative), units.filter((unit) => !isAlternative(unit))];
  demand(alwaysSent.length <= 500, "a submission would hold more than 500 reports");
  const width = ({ mechanism }) => Math.ceil(mechanism.reportBits / 8) + (shuffler ? SEAL_BYTES : 0);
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
  const { id, ask, tables = [], edition = 1, budget_per: budgetPer = "lifetime" } = document;
  const [isPerRound, roundsInYear] = [budgetPer === "round", MOST_IN_A_YEAR.get(document.rounds)];
  whole(edition, "edition", 1, 10 ** 6);
  demand(isPerRound || budgetPer === "lifetime", 'budget_per must be "lifetime" or "round"');
  demand(!isPerRound || roundsInYear, "a budget per round needs calendar rounds, which a collector cannot invent");
  const round = currentRound(document);
  whole(Array.isArray(document.questions) && document.questions.length, "the number of questions", 1, 500);
  demand(ask === "all" || ask === "one", 'ask must be "all" or "one"');
  const questions = document.questions.map(readQuestion);
  demand(new Set(questions.map((q) => q.id)).size === questions.length, "two questions have the same id");
  const { units, alternatives } = unitsOf(questions, readTables(tables, questions), document, round, isPerRound);
  checkBranches(questions, ask);
  const fingerprint = fingerprintOf(meaningOf(document));
  demand(fingerprint === document.fingerprint, "it does not match its fingerprint");
  const ever = (some) => (isPerRound ? Infinity : totalOf(some, "ever", ask));
  const epsilon = totalOf(units, "once", ask);
  for (const question of questions) {
    const bearing = question.protect ? withFollowUps(question, questions) : [];
    const holders = units.filter((unit) => bearing.some((one) => holds(unit, one)));
    question.totalEpsilon = totalOf(holders, "once", ask);
    question.totalPermanentEpsilon = ever(holders);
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
    edition,
    budgetPer,
    epsilon,
    permanentEpsilon: ever(units),
    shuffler: readShuffler(document, units),
    publicKey: publicKeyIn(document),
    servedBy: ["collector", "shuffler"].includes(document.served_by) ? document.served_by : null,
    ...(isPerRound && { roundsInYear, yearEpsilon: roundsInYear * epsilon * (1 + Number.EPSILON) }),
    closed: document.closed === true,
    invitations: document.invitations === true,
  };
}
