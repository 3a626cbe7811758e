// What a respondent's app allows a survey to cost.

import { fail } from "./errors.js";

export function limitsIn({ maxEpsilon = 10, lifetimeBudget, allowUnprotected = [], allowPerRound }) {
  if (!(maxEpsilon > 0 && (lifetimeBudget === undefined || lifetimeBudget > 0) && Array.isArray(allowUnprotected))) {
    fail(
      "invalid_option",
      "maxEpsilon and lifetimeBudget must be above 0, and allowUnprotected an array of question ids.",
    );
  }
  return { maxEpsilon, lifetimeBudget, allowUnprotected, allowPerRound };
}

/** Unless the app sets one, a survey with a budget for each round has none for life. */
export const lifetimeBudgetFor = ({ budgetPer }, { lifetimeBudget, maxEpsilon }) =>
  lifetimeBudget ?? (budgetPer === "round" ? Infinity : maxEpsilon);

export function checkLimits(survey, allowed) {
  const { maxEpsilon, allowUnprotected, allowPerRound } = allowed;
  const lifetimeBudget = lifetimeBudgetFor(survey, allowed);
  const exposed = survey.questions.filter((question) => !question.protect).map((question) => question.id);
  if (exposed.some((name) => !allowUnprotected.includes(name))) {
    fail(
      "unprotected",
      `This survey sends ${exposed.join(", ")} as answered. To accept that, name each in allowUnprotected.`,
      { questions: exposed },
    );
  }
  if (exposed.length === survey.questions.length) return;
  const { epsilon, permanentEpsilon, yearEpsilon } = survey;
  const isPerRound = survey.budgetPer === "round";
  if (isPerRound && allowPerRound !== true) {
    const costs = `${epsilon} in every round, and up to ${yearEpsilon} in a year`;
    fail("per_round", `This survey costs an epsilon of ${costs}. To accept that, pass allowPerRound: true.`);
  }
  if (epsilon > maxEpsilon || (isPerRound ? epsilon : permanentEpsilon) > lifetimeBudget) {
    const costs = `${epsilon} once and ${permanentEpsilon} over all rounds`;
    const limits = `maxEpsilon is ${maxEpsilon} and lifetimeBudget is ${lifetimeBudget}`;
    fail("epsilon_too_large", `This survey costs an epsilon of ${costs}; ${limits}. Do not answer, or raise them.`, {
      epsilon,
      permanentEpsilon,
    });
  }
}
