// What the curator is told when a shuffler stands between the respondents and the collector.

import { number, say, sayCount } from "./language.js";
import { region } from "./manage-controls.js";
import { bothEpsilons } from "./manage.js";
import { html, notice } from "./page.js";

export const heldCard = region("div.held", (survey, closed, round) => {
  if (!survey) return undefined;
  const figures = { crowd: number(survey.shuffler.crowd), round };
  if (closed) {
    const title = say(round ? "curator.withheld_round" : "curator.never_released", figures);
    return html("section.card", html("h2", title), html("p", say("curator.never_why", figures)));
  }
  return html(
    "section.card",
    html("h2", say("curator.held")),
    html("p", say(round ? "curator.held_round" : "curator.held_why", figures)),
    html("p", say("curator.held_ask")),
    html("p.muted.small", bothEpsilons(survey)),
  );
});

export const skippedNotice = region("div.skipped", (count) => count && notice(sayCount("curator.skipped", count)));
