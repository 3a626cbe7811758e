// The notice about reports that earlier people or visits left on this device. It only counts them.

import { sayCount, unworded } from "./language.js";
import { fill, html, notice } from "./page.js";

const element = html("div.stack", { id: "backlog", role: "status" });
let [waiting, lost] = [0, 0];

export const backlog = () => unworded(redrawn);

function redrawn() {
  const lines = [waiting && sayCount("respondent.waiting", waiting), lost && sayCount("respondent.lost", lost)];
  const shown = lines.filter(Boolean);
  const notices = shown.map((line) => notice(line));
  element.hidden = !shown.length;
  if (element.textContent !== shown.join("")) fill(element, notices); // Or each retry would be read out.
  return element;
}

/** Take in a client's status. Its own report is on the receipt, unless its person `hasLeft`. */
export function noteBacklog({ state, queued, refused = [] }, hasLeft) {
  lost += Math.max(refused.length - (state === "refused" && !hasLeft), 0);
  if (!hasLeft) waiting = Math.max(queued - (state === "queued"), 0);
  backlog();
}
