// What the coins do with one question's answer. Every number comes from the description that the sampler uses.

import { number, say } from "./language.js";
import { html } from "./page.js";
import { typeOf } from "./question-types.js";
import { tableOdds } from "./tables.js";

const MOST_OPEN = 2; // More explanations would push the next question far down.

/** Never rounded to a certainty that it is not. */
function chance(rate) {
  const digits = rate > 0.999 ? 2 + Math.ceil(-Math.log10(1 - rate)) : 3;
  return number(rate, { style: "percent", maximumSignificantDigits: Math.min(digits, 15) });
}

const meters = ([sentence, ...cases]) => [
  html("p.muted", sentence),
  html(
    "div.odds",
    cases.map(([name, rate]) => [
      html("span", name),
      html("div.meter", html("div", { style: { width: `${100 * rate}%` } })),
      html("b", chance(rate)),
    ]),
  ),
];

/** `tables` are those that hold the question. */
export function howItWorks(question, tables, open) {
  const odds = tables.length ? tables.map((table) => tableOdds(table, question)) : [typeOf(question).odds(question)];
  return html(
    "details.how",
    { open: open && odds.length <= MOST_OPEN },
    html("summary", say("form.how")),
    html("div.stack", odds.map(meters)),
  );
}
