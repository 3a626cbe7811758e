// Ending the survey. Releasing and erasing are never the same button.

import { number, say, sayCount } from "./language.js";
import { action, confirmed, region } from "./manage-controls.js";
import { Failure, request } from "./manage-requests.js";
import { answersIn, inState } from "./operator-batches.js";
import { html } from "./page.js";

/** How many people's answers closing now would release, and how many it would have to erase. */
function stakes({ batches, crowd }) {
  const held = inState(batches, "collecting");
  const erased = answersIn(held.filter(({ respondents }) => respondents < crowd));
  return { released: answersIn(held) - erased, erased };
}

async function release() {
  if (await confirmed(say("operator.release"), say("operator.release_hint"))) await request("/close", { method: "POST" });
}

const releaseCard = region("section.card", (obstacle) => [
  html("h2", say("operator.releasing")),
  html("p", obstacle || say("operator.release_hint")),
  html(
    "div.row",
    obstacle
      ? html("button", { disabled: true }, say("operator.release"))
      : action("button.primary", "release", say("operator.release"), release),
  ),
]);

// It is folded away, and stays as the operator left it while answers arrive.
const eraseCard = region("details.card.folded", ({ released, erased }) => {
  const label = erased ? sayCount("operator.erase", erased) : say("curator.close");
  const hint = [
    erased ? sayCount("operator.erase_hint", erased) : say("operator.erase_nothing"),
    released && sayCount("operator.erase_rest", released),
  ]
    .filter(Boolean)
    .join(" ");
  async function erase() {
    if (!(await confirmed(label, hint, "button.danger"))) return;
    // The question may have stood open for long, and its figures are what was agreed to.
    const now = stakes(await request("/progress"));
    if (now.erased !== erased || now.released !== released) throw new Failure({ code: "answers_arrived" });
    await request("/close", { method: "POST", query: { discard: "true" } });
  }
  return [
    html("summary", { id: "give-up" }, say("operator.give_up")),
    html("div.stack", html("p", hint), html("div.row", action("button.danger", "erase", label, erase))),
  ];
});

export function closingCards(progress) {
  if (progress.closed) return [];
  const { released, erased } = stakes(progress);
  if (released && !erased) return [releaseCard()];
  const why = released ? "operator.some_too_few" : "operator.too_few";
  return [releaseCard(say(why, { crowd: number(progress.crowd) })), eraseCard({ released, erased })];
}
