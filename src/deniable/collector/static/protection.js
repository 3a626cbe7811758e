// The coins in plain words. Every number comes from the description that the sampler uses.

import { epsilonText, ratioSentence, sureSentence, surest, WEAK_EPSILON } from "./epsilon.js";
import { say, sayCount } from "./language.js";
import { html, icon, notice } from "./page.js";

const STEPS = { lock: "respondent.step_answer", coins: "respondent.step_flip", send: "respondent.step_send" };

/** The card above the questions. */
export function promiseCard({ survey, questions }) {
  const exposed = questions.filter((question) => !question.protect).length;
  if (exposed === questions.length) return notice(say("respondent.all_exposed"));
  const { epsilon } = survey;
  const weak = epsilon > WEAK_EPSILON;
  return html(
    "section.card.promise",
    html("h2", exposed ? say("respondent.promise_partly") : say("respondent.promise")),
    html(
      "ol.steps",
      Object.entries(STEPS).map(([name, step]) => html("li", icon(name), say(step))),
    ),
    html("p", weak ? say("respondent.coins_weak") : say("respondent.coins")),
    html("p", html("strong", { id: "sure" }, say("respondent.noisy_result"), " ", sureSentence(epsilon))),
    questions.length < survey.questions.length &&
      html("p", say("respondent.one_drawn", { count: survey.questions.length })),
    exposed && notice(sayCount("respondent.some_exposed", exposed)),
    html(
      "details",
      html("summary", say("respondent.exactly")),
      html(
        "div.stack",
        html("p", { id: "epsilon" }, ratioSentence(epsilon), " ", say("respondent.covers")),
        html("p", say("respondent.trust")),
      ),
    ),
  );
}

/** For a survey with rounds: what one report costs, and what a lifetime of them does. */
export function costCard({ survey }, { lifetimeEpsilon: spent, lifetimeBudget: budget }, shared) {
  if (!survey.round || survey.epsilon === Infinity) return undefined;
  const soFar = { spent: epsilonText(spent), budget: epsilonText(budget) };
  const remembers = say("respondent.remembers", { sure: surest(0.5, survey.permanentEpsilon) });
  const row = (name, cost) => html("div", html("dt", name), html("dd", cost));
  return html(
    "section.card",
    { id: "cost" },
    html(
      "div",
      html("h2", say("respondent.asks_again")),
      html("p.muted.small", say("respondent.round", { round: survey.round })),
    ),
    html(
      "dl.costs",
      row(say("respondent.cost_once"), epsilonText(survey.epsilon)),
      !shared && row(say("respondent.cost_ever"), epsilonText(survey.permanentEpsilon)),
      !shared && row(say("respondent.cost_so_far"), spent > budget ? soFar.spent : say("respondent.out_of", soFar)),
    ),
    shared
      ? notice(say("respondent.forgets"))
      : [remembers, say("respondent.keeps")].map((text) => html("p.muted.small", text)),
  );
}
