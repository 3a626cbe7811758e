// What a respondent's app allows a survey to cost.

import { ratios } from "./descriptions.js";
import { fail } from "./errors.js";
import { epsilonOf, ONE, raise, times } from "./exact.js";

export function limitsIn({ maxEpsilon = 10, lifetimeBudget = maxEpsilon, allowUnprotected = [] }) {
  if (!(maxEpsilon > 0 && lifetimeBudget > 0 && Array.isArray(allowUnprotected))) {
    fail(
      "invalid_option",
      "maxEpsilon and lifetimeBudget must be above 0, and allowUnprotected an array of question ids.",
    );
  }
  return { maxEpsilon, lifetimeBudget, allowUnprotected };
}

export function checkLimits(survey, { maxEpsilon, lifetimeBudget, allowUnprotected }) {
  const exposed = survey.questions.filter((question) => !question.protect).map((question) => question.id);
  if (exposed.some((name) => !allowUnprotected.includes(name))) {
    fail(
      "unprotected",
      `This survey sends ${exposed.join(", ")} as answered. To accept that, name each in allowUnprotected.`,
      { questions: exposed },
    );
  }
  const { epsilon, permanentEpsilon } = survey;
  if (exposed.length < survey.questions.length && (epsilon > maxEpsilon || permanentEpsilon > lifetimeBudget)) {
    const costs = `${epsilon} once and ${permanentEpsilon} over all rounds`;
    const limits = `maxEpsilon is ${maxEpsilon} and lifetimeBudget is ${lifetimeBudget}`;
    fail("epsilon_too_large", `This survey costs an epsilon of ${costs}; ${limits}. Do not answer, or raise them.`, {
      epsilon,
      permanentEpsilon,
    });
  }
}

/** The cost of all of a person's draws, where `draws(id)` counts a unit's. Refuses a rise past `budget`. */
export function lifetimeCost(units, draws, spentBefore, budget) {
  const costs = units
    .filter(({ protect }) => protect)
    .map(({ id, mechanism }) => raise(ratios.get(mechanism).ever, draws(id)));
  const spent = epsilonOf(costs.reduce(times, ONE));
  if (spent > budget && spent > spentBefore) {
    fail("budget_spent", `A new answer would take the lifetime cost past lifetimeBudget, ${budget}. Nothing was sent.`);
  }
  return spent;
}
