// What the coins mean for this person. Every number comes from the description that the sampler uses.

import { epsilonText, ratioSentence, sureSentence, surest, WEAK_EPSILON } from "./epsilon.js";
import { say, sayCount, unworded } from "./language.js";
import { html, icon, notice } from "./page.js";

const STEPS = { lock: "respondent.step_answer", coins: "respondent.step_flip", send: "respondent.step_send" };
// As in deniable.js: with a larger delta, a client judges the local epsilon.
const LARGEST_TRUSTED_DELTA = 1e-4;

/** The central epsilon, if the survey has one and the client judges it. */
export const centralEpsilon = ({ shuffler }) =>
  shuffler?.delta <= LARGEST_TRUSTED_DELTA ? shuffler.epsilon : undefined;

export const figures = (...lines) =>
  html("details", html("summary", say("respondent.exactly")), html("div.stack", lines));

/**
 * The card above the questions. It leads with the one answer that its reports say most about, follow-ups
 * and tables included. With rounds, that takes in every report while no answer changes, since a follow-up
 * that changes shows that it was asked. A shared computer sets those reports no limit. Nor does a budget
 * for each round, so there the figure is for a year.
 */
export function promiseCard({ survey, questions, units }, shared) {
  const guarded = questions.filter(({ protect }) => protect);
  if (!guarded.length) return notice(say("respondent.all_exposed"));
  const exposed = questions.length - guarded.length;
  const largest = (kind) => Math.max(...guarded.map((question) => question[kind]));
  const once = largest("totalEpsilon");
  const [ever, later] =
    survey.budgetPer === "round"
      ? [survey.roundsInYear * once, "respondent.sure_year"]
      : survey.round && !shared
        ? [largest("totalPermanentEpsilon"), "respondent.sure_ever"]
        : [once, "respondent.sure_unbounded"];
  const tables = units.filter(({ members }) => members).length;
  const combined = tables > 1 ? "respondent.in_tables" : "respondent.in_table";
  const drawn = questions.length > 1 ? "respondent.some_drawn" : "respondent.one_drawn";
  const weak = ever > WEAK_EPSILON;
  const overRounds = say(later, { sure: surest(0.5, ever) });
  return html(
    "section.card.promise",
    html("h2", say(weak ? "respondent.promise_weak" : exposed ? "respondent.promise_partly" : "respondent.promise")),
    html(
      "p.lead",
      { id: "sure" },
      say(exposed ? "respondent.sure_partly" : "respondent.sure_once", { sure: surest(0.5, once) }),
      survey.round && [" ", overRounds],
    ),
    tables && html("p", { id: "combined" }, sayCount(combined, tables)),
    units.length > 1 && html("p", say("respondent.together")),
    exposed && notice(sayCount("respondent.some_exposed", exposed)),
    html(
      "ol.steps",
      Object.entries(STEPS).map(([name, step]) => html("li", icon(name), say(step))),
    ),
    html("p", say("respondent.coins")),
    questions.length < survey.questions.length && html("p", sayCount(drawn, survey.questions.length)),
    figures(
      exactly("epsilon", say("respondent.for_one"), once),
      guarded.length > 1 && exactly("total-epsilon", say("respondent.for_all"), survey.epsilon),
      html("p", say("respondent.trust")),
    ),
  );
}

export const exactly = (id, scope, epsilon) =>
  html("p", { id }, html("strong", scope), " ", ratioSentence(epsilon), " ", sureSentence(epsilon));

export function perRoundSentence(survey) {
  const [local, local_year] = [survey.epsilon, survey.yearEpsilon].map(epsilonText);
  const central = centralEpsilon(survey);
  if (!central) return say("respondent.per_round_why", { epsilon: local, year: local_year });
  const [epsilon, year] = [central, central * survey.roundsInYear].map(epsilonText);
  return say("parties.per_round", { epsilon, year, local, local_year });
}

/** Why the page stops at a survey whose `cost` is above its `limit`. */
export function tooCostlySentence(survey, cost, limit) {
  const key = centralEpsilon(survey) ? "parties.too_costly" : "respondent.too_costly_why";
  return say(key, { epsilon: epsilonText(cost), local: epsilonText(survey.epsilon), limit });
}

/** For a survey with rounds: what one report costs, and what a lifetime of them does. */
export function costCard({ survey, questions }, status, shared) {
  if (!survey.round || !questions.some(({ protect }) => protect)) return undefined;
  return unworded(() => costs(survey, status, shared));
}

function costs(survey, { lifetimeEpsilon: spent, lifetimeBudget: budget }, shared) {
  const central = centralEpsilon(survey);
  const soFar = { spent: epsilonText(spent), budget: epsilonText(budget) };
  const isPerRound = survey.budgetPer === "round";
  const soFarName = central ? "parties.spent_central" : "respondent.cost_so_far";
  const isWithinBudget = spent <= budget && budget < Infinity;
  const row = (name, cost) => html("div", html("dt", name), html("dd", cost));
  return html(
    "section.card",
    { id: "cost" },
    html(
      "div",
      html("h2", say("respondent.asks_again")),
      html("p.muted.small", say("respondent.round", { round: survey.round })),
    ),
    isPerRound
      ? notice(perRoundSentence(survey))
      : shared
        ? notice(say("respondent.forgets"))
        : [say("respondent.changes"), say("respondent.keeps")].map((text) => html("p.small", text)),
    figures(
      html(
        "dl.costs",
        central && row(say("parties.round_central"), epsilonText(central)),
        row(say(central ? "parties.round_local" : "respondent.cost_once"), epsilonText(survey.epsilon)),
        !shared && !isPerRound && row(say("respondent.cost_ever"), epsilonText(survey.permanentEpsilon)),
        !shared && row(say(soFarName), isWithinBudget ? say("respondent.out_of", soFar) : soFar.spent),
      ),
      html("p.muted.small", say("respondent.epsilons")),
    ),
  );
}
