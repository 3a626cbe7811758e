// Making invitations. The server shows a link only once, so each batch is kept until it is saved.

import { number, say } from "./language.js";
import { action, download, field, fileName, region, task } from "./manage-controls.js";
import { request, surveyId, tabValue } from "./manage-requests.js";
import { html, notice } from "./page.js";

const MOST_AT_ONCE = 10_000;

const unsaved = tabValue("invitations");
const batches = JSON.parse(unsaved.get() || "[]");
const count = html("input", { id: "count", type: "number", min: 1, max: MOST_AT_ONCE, value: 10, required: true });

function keepAndDraw() {
  unsaved.set(JSON.stringify(batches.filter((batch) => !batch.saved)));
  drawBatches();
}

async function create() {
  if (!count.reportValidity()) return;
  const body = { count: count.valueAsNumber };
  const { links, made } = await request("/invitations", { method: "POST", body });
  batches.unshift({ first: made - links.length + 1, last: made, links, saved: false });
  keepAndDraw();
  document.getElementById(`save-${made}`)?.focus();
}

/** One column, because spreadsheets disagree on what parts two. The mark says that it is UTF-8. */
function spreadsheet(links) {
  const lines = ["link", ...links.map((link) => `"${link.replaceAll('"', '""')}"`)];
  return new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" });
}

function batchCard(batch) {
  const { first, last, links, saved } = batch;
  const title = say("curator.batch", { first: number(first), last: number(last) });
  const name = fileName("csv", surveyId, "invitations", first, last);
  function onclick() {
    download(spreadsheet(links), name);
    batch.saved = true;
    keepAndDraw();
  }
  return html(
    "div.batch",
    { role: "group", "aria-label": title },
    html("h4", title),
    saved ? html("p.muted.small", say("curator.saved", { name })) : notice(say("curator.unsaved")),
    html("textarea", { readonly: true, rows: 3, wrap: "off", dir: "ltr", "aria-label": title }, links.join("\n")),
    html(saved ? "button" : "button.primary", { id: `save-${last}`, onclick }, say("curator.save_batch")),
  );
}

const list = region("div.batches", () => batches.map(batchCard));
const drawBatches = () => list(batches.map(({ saved }) => saved));

const counts = region("p.counts", ({ made, used }, round) => {
  const figures = { made: number(made), used: number(used), round };
  return say(round ? "curator.used_in_round" : "curator.used", figures);
});

const whole = region("div.task.wide", (closed, figures, made, warning) =>
  task(
    say("curator.invitations"),
    say("curator.invitations_hint"),
    warning && notice(warning),
    figures,
    !closed &&
      html("div.row", field(say("curator.how_many"), count), action("button", "create", say("curator.create"), create)),
    made,
  ),
);

export const invitationsTask = ({ closed, invitations, round }, warning) =>
  whole(closed, counts(invitations, round), drawBatches(), warning);

addEventListener("beforeunload", (event) => {
  if (batches.some((batch) => !batch.saved)) event.preventDefault();
});
