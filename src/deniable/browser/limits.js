// What a respondent's app allows a survey to cost.

import { fail } from "./errors.js";

const LARGEST_TRUSTED_DELTA = 1e-4;

export function limitsIn({ maxEpsilon = 10, lifetimeBudget, allowUnprotected = [], allowPerRound, trustShuffler }) {
  if (!(maxEpsilon > 0 && (lifetimeBudget === undefined || lifetimeBudget > 0) && Array.isArray(allowUnprotected))) {
    fail(
      "invalid_option",
      "maxEpsilon and lifetimeBudget must be above 0, and allowUnprotected an array of question ids.",
    );
  }
  return { maxEpsilon, lifetimeBudget, allowUnprotected, allowPerRound, trustShuffler };
}

/** The central epsilon, if that is what a submission is judged to cost. */
export const trustedEpsilon = ({ shuffler }, { trustShuffler }) =>
  trustShuffler === true && shuffler?.delta <= LARGEST_TRUSTED_DELTA ? shuffler.epsilon : undefined;

/** Why the local epsilon of a survey with a shuffler was judged. */
function shufflerAdvice({ epsilon, delta }) {
  if (delta > LARGEST_TRUSTED_DELTA)
    return ` Its shuffler's delta, ${delta}, is above ${LARGEST_TRUSTED_DELTA}, so trustShuffler does not lower that.`;
  return ` If you trust the link's host to mix reports, pass trustShuffler: true, and it costs ${epsilon}.`;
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
  const central = trustedEpsilon(survey, allowed);
  const advice = survey.shuffler && !central ? shufflerAdvice(survey.shuffler) : "";
  const isPerRound = survey.budgetPer === "round";
  const epsilon = central ?? survey.epsilon;
  const permanentEpsilon = isPerRound ? Infinity : (central ?? survey.permanentEpsilon);
  if (isPerRound && allowPerRound !== true) {
    const inYear = central ? central * survey.roundsInYear : survey.yearEpsilon;
    const costs = `${epsilon} in every round, and up to ${inYear} in a year`;
    fail("per_round", `This survey costs an epsilon of ${costs}. To accept that, pass allowPerRound: true.${advice}`);
  }
  if (epsilon > maxEpsilon || (isPerRound ? epsilon : permanentEpsilon) > lifetimeBudget) {
    const costs = `${epsilon} once and ${permanentEpsilon} over all rounds`;
    const limits = `maxEpsilon is ${maxEpsilon} and lifetimeBudget is ${lifetimeBudget}`;
    const message = `This survey costs an epsilon of ${costs}; ${limits}. Do not answer, or raise them.${advice}`;
    fail("epsilon_too_large", message, { epsilon, permanentEpsilon });
  }
}
