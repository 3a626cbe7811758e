// From a person's answers to their reports, and what those cost.

import { answerTo, shownQuestions } from "./branching.js";
import { ratios } from "./descriptions.js";
import { badAnswer, fail } from "./errors.js";
import { epsilonOf, ONE, sumRoundedUp, times } from "./exact.js";
import { cellOf } from "./joint.js";
import { memoryOf, repeatingLast, rowCount } from "./memory.js";

/** A Map from each of `asked` to what its mechanism takes. */
export function readAnswers(answers, asked, { questions }) {
  if (typeof answers !== "object" || !answers || answers[Symbol.iterator])
    badAnswer("must be a plain object, keyed by question id");
  const unknown = Object.keys(answers).find((name) => !questions.some(({ id }) => id === name));
  if (unknown !== undefined) fail("invalid_answer", `There is no question "${unknown}".`, { question: unknown });
  const shown = new Set(shownQuestions(asked, answers));
  const given = new Map();
  for (const question of asked) {
    const { id, toSend } = question;
    try {
      const answer = toSend(answerTo(id, answers)); // Even if hidden, so that no error depends on the branch.
      given.set(question, shown.has(question) ? answer : null);
    } catch (error) {
      throw Object.assign(error, { message: `${id}: ${error.message}`, question: id });
    }
  }
  return given;
}

/** The answer of someone who has none: `missing`, or else no ticks. */
export const noAnswer = ({ mechanism: { type, description } }) =>
  type === "multi" && description.missing == null ? [] : null;

const answerOf = (unit, given) => (unit.members ? cellOf(unit, given) : given.get(unit));

/** A report that reads no new answer, and so costs nothing. Its noise is remembered like any other. */
function freeReport(unit, memory) {
  const nothing = answerOf(unit, new Map([[unit, noAnswer(unit)]]));
  return unit.mechanism.randomize(nothing, memory.last == null ? (memory.unanswered ??= {}) : repeatingLast(memory));
}

/**
 * The reports by unit, charged to `person`. A remembered row is paid for once, and fresh noise each time.
 * With a `central` epsilon, that is the price of all the reports together.
 * Past the budget it throws, and then nothing may be stored or sent; with `neverSilent` it makes free reports.
 */
export function drawReports(units, given, person, { round, budget, neverSilent, central }) {
  const spentBefore = person.spent;
  // Three times 0.1 must fit in 0.3. The accountant keeps a thousand times this margin in hand.
  const limit = central ? budget * (1 + 1e-9) : budget;
  let paid = ONE;
  function report(unit) {
    const { protect, mechanism } = unit;
    // A memory shows the answer to whoever holds the device, so it is kept only if there are rounds.
    const memory = mechanism.permanentEpsilon && round ? memoryOf(person, unit) : {};
    const next = { ...(neverSilent && { last: null }), ...structuredClone(memory) };
    const drawn = mechanism.randomize(answerOf(unit, given), next);
    if (protect && (!mechanism.permanentEpsilon || rowCount(next) > rowCount(memory))) {
      const cost = times(paid, ratios.get(mechanism).ever);
      const spent = sumRoundedUp(spentBefore, central ?? epsilonOf(cost));
      if (spent > limit && neverSilent) return freeReport(unit, memory);
      if (spent > limit)
        fail(
          "budget_spent",
          `A new answer would take the lifetime cost past lifetimeBudget, ${budget}. Nothing was sent.`,
        );
      [paid, person.spent] = [cost, spent];
    }
    Object.assign(memory, next);
    return drawn;
  }
  return Object.fromEntries(units.map((unit) => [unit.id, report(unit)]));
}
