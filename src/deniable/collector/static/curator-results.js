// The results, as the collector renders them, put in place without disturbing their reader.

import { number, say, sayCount } from "./language.js";
import { region } from "./manage-controls.js";
import { Failure, requestResults } from "./manage-requests.js";
import { html, notice } from "./page.js";

const REFUSALS = ["withheld", "round_closed", "invalid_request"];

export const results = html("div.results");

export const withheldCard = region("div.withheld", (shortfall, round) => {
  if (!shortfall) return undefined;
  const { have, need } = shortfall;
  return html(
    "section.card",
    html("h2", round ? say("curator.withheld_round", { round }) : say("curator.withheld")),
    html("p", { id: "shortfall" }, sayCount("curator.withheld_why", need, { have: number(have) })),
    html("progress", { max: need, value: have, "aria-labelledby": "shortfall" }),
  );
});

const all = (selector, within = results) => [...within.querySelectorAll(selector)];

/** A way to find the same element in the next rendering: by its place under the nearest id. */
function trace(element) {
  const { id = "" } = element.closest(".results [id]") ?? {};
  const kin = () => {
    const named = id ? document.getElementById(id) : results;
    return named ? [named, ...all(element.localName, named)] : [];
  };
  const place = kin().indexOf(element);
  return () => kin()[place];
}

const top = (element) => element.getBoundingClientRect().top;

/** Notes what is open, chosen, focused and on screen, and gives a function that makes it so again. */
function notePlace() {
  const details = all("details[id]").map(({ id, open }) => ({ id, open }));
  const checked = all("input:checked").map(({ id }) => id);
  const sideways = all("*:has(> table)").map((box) => ({ find: trace(box), left: box.scrollLeft }));
  const focused = results.contains(document.activeElement) && trace(document.activeElement);
  // A browser's own scroll anchoring gives up when its anchor is replaced.
  const anchor = top(results) < 0 && all("[id]").findLast((one) => one.offsetParent && top(one) <= innerHeight / 2);
  const anchorTop = anchor && top(anchor);
  const isBelow = results.getBoundingClientRect().bottom < innerHeight / 2;
  const height = results.offsetHeight;
  const scrolled = scrollY;
  return () => {
    for (const { id, open } of details) document.getElementById(id)?.toggleAttribute("open", open);
    for (const id of checked) Object.assign(document.getElementById(id) ?? {}, { checked: true });
    for (const { find, left } of sideways) if (left) find()?.scrollTo({ left });
    if (focused) focused()?.focus({ preventScroll: true });
    const successor = anchor && document.getElementById(anchor.id);
    if (isBelow) scrollTo({ top: scrolled + results.offsetHeight - height });
    else if (successor) scrollBy({ top: top(successor) - anchorTop });
  };
}

function show(...content) {
  const restorePlace = notePlace();
  results.replaceChildren(...content);
  restorePlace();
}

export const clearResults = () => results.replaceChildren();

/** Shows the results in this view, or why the collector will not give them. */
export async function loadResults(view, signal) {
  try {
    const page = await requestResults(view, "html", { as: "document", signal });
    const content = page.querySelector("main.results");
    if (!content) throw new Failure(); // A proxy's page.
    show(...content.childNodes);
  } catch (error) {
    if (!REFUSALS.includes(error.code)) throw error;
    show(html("div", { role: "alert" }, notice(error.wording)));
  }
}
