// A resolved survey, checked again here. Its costs are derived from its mechanisms, never read.

import { fingerprintOf } from "./canonical.js";
import { fromDict, ratios } from "./descriptions.js";
import { checkVersion, demand, whole } from "./errors.js";
import { epsilonOf, larger, times } from "./exact.js";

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

export function readSurvey(document) {
  demand(document?.format === SURVEY_FORMAT, "it is not a resolved survey");
  checkVersion(document, "survey");
  const { id, ask } = document;
  const round = currentRound(document);
  whole(Array.isArray(document.questions) && document.questions.length, "the number of questions", 1, 500);
  demand(ask === "all" || ask === "one", 'ask must be "all" or "one"');
  const wording = (value) => (typeof value === "string" ? value : "");
  const questions = document.questions.map((entry) => {
    demand(typeof entry?.id === "string", "a question has no id");
    const [mechanism, { protect }] = [fromDict(entry.mechanism), entry];
    demand(
      protect === (entry.mechanism.mechanism !== "unprotected"),
      `protect does not fit the mechanism of "${entry.id}"`,
    );
    demand(!protect || mechanism.epsilon < Infinity, `"${entry.id}" is protected, yet a report can prove its answer`);
    demand(!protect || !round || mechanism.permanentEpsilon, `rounds would wear down the noise of "${entry.id}"`);
    return { id: entry.id, text: wording(entry.text), type: mechanism.type, protect, mechanism };
  });
  const meaning = Object.fromEntries(
    questions.map((q) => [q.id, { protect: q.protect, mechanism: q.mechanism.description }]),
  );
  demand(Object.keys(meaning).length === questions.length, "two questions have the same id");
  demand(questions.reduce((sum, q) => sum + q.mechanism.reportBits, 0) <= 2 ** 22, "a submission would pass 512 KB");
  const fingerprint = fingerprintOf({ id, ask, questions: meaning });
  demand(fingerprint === document.fingerprint, "it does not match its fingerprint");
  const costs = questions.filter((q) => q.protect).map((q) => ratios.get(q.mechanism));
  const total = (kind) =>
    epsilonOf(costs.length ? costs.map((cost) => cost[kind]).reduce(ask === "one" ? larger : times) : null);
  return {
    ...Object.fromEntries(
      ["title", "intro", "consent", "contact", "language"].map((key) => [key, wording(document[key])]),
    ),
    id,
    ask,
    questions,
    fingerprint,
    round,
    epsilon: total("once"),
    permanentEpsilon: total("ever"),
    closed: document.closed === true,
    invitations: document.invitations === true,
  };
}
