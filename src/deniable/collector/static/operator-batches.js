// Where the answers are. A batch is those of one round and edition, which are released together.

import { number, say, sayCount } from "./language.js";
import { region } from "./manage-controls.js";
import { html, notice } from "./page.js";

export const inState = (batches, wanted) => batches.filter(({ state }) => state === wanted);
export const answersIn = (batches) => batches.reduce((sum, { respondents }) => sum + respondents, 0);

const hasEditions = (batches) => new Set(batches.map(({ edition }) => edition)).size > 1;

function counting({ respondents, crowd, round, batches }) {
  const editions = inState(batches, "collecting").filter((batch) => batch.round === round);
  // Each edition needs the crowd by itself, so their sum would promise too much.
  const least = Math.min(respondents, ...editions.map((batch) => batch.respondents));
  const size = sayCount("operator.answered", respondents);
  const need = { crowd: number(crowd), more: number(crowd - least) };
  return [
    html("h2", round ? `${say("curator.named_round", { round })} · ${size}` : size),
    html("progress", { max: crowd, value: least, "aria-labelledby": "need" }),
    html("p", { id: "need" }, say(least < crowd ? "operator.short" : "operator.enough", need)),
    hasEditions(batches) && html("p", say("operator.each_edition")),
  ];
}

function outcome(batches) {
  const [sending, delivered, erased] = ["sending", "delivered", "discarded"].map((state) => inState(batches, state));
  const told = (title, ...lines) => [html("h2", title), lines.map((line) => line && html("p", line))];
  const loss = answersIn(erased) && sayCount("operator.erased", answersIn(erased));
  if (sending.length) return told(say("operator.sending"), say("operator.sending_why"), loss);
  const end = say("operator.may_stop");
  if (!delivered.length) return told(say("operator.nothing_sent"), loss, say("operator.tell_curator"), end);
  const sent = sayCount("operator.delivered_why", answersIn(delivered));
  return told(say("operator.delivered"), sent, loss, end);
}

const state = region("div.stack", (progress) => (progress.closed ? outcome(progress.batches) : counting(progress)));

const problems = region(
  "div.stack.problems",
  (texts) =>
    texts.length && [
      notice(say("operator.problem"), "p.notice.danger"),
      texts.map((text) => html("pre", { lang: "en" }, text)),
      html("p.muted.small", say("operator.foreign")),
    ],
);

const status = region("section.card", (...parts) => html("div.stack", { id: "status", role: "status" }, parts));

export function statusCard(progress) {
  const texts = new Set(progress.batches.map(({ problem }) => problem).filter(Boolean));
  return status(state({ ...progress, invitations: null }), problems([...texts]));
}

const STATES = {
  collecting: "operator.states.collecting",
  sending: "operator.states.sending",
  delivered: "operator.states.delivered",
  discarded: "operator.states.discarded",
};

const table = region("section.card", (batches, hasRounds) => {
  const columns = [
    hasRounds && ["curator.round", ({ round }) => round],
    hasEditions(batches) && ["operator.edition", ({ edition }) => number(edition)],
    ["operator.people", ({ respondents }) => number(respondents)],
    ["operator.state", ({ state, problem }) => say(problem ? "operator.states.stuck" : STATES[state])],
  ].filter(Boolean);
  return [
    html("h2", { id: "batches" }, say("operator.batches")),
    hasRounds && html("p.muted.small", say("operator.rounds_hint")),
    html(
      "table.listing",
      { "aria-labelledby": "batches" },
      html("thead", html("tr", columns.map(([key]) => html("th", { scope: "col" }, say(key))))),
      html("tbody", batches.map((batch) => html("tr", columns.map(([, cell]) => html("td", cell(batch)))))),
    ),
  ];
});

export const batchesCard = ({ batches, round }) =>
  batches.length > (round ? 0 : 1) && table([...batches].reverse(), Boolean(round));
