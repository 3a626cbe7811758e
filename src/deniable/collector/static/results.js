// One question's card on the curator's page.

import { intervalTable, rangeText, trendChart } from "./charts.js";
import { epsilonText } from "./epsilon.js";
import { number, say, sayCount } from "./language.js";
import { isWarning, noteLine } from "./notes.js";
import { html } from "./page.js";

const CARD_PADDING = 52;
const MOST_IN_ORDER = 15; // Longer lists are sorted by share.

export const percent = (level) => number(Number(level), { style: "percent" });

export const figures = (tag, pairs) =>
  html(
    tag,
    pairs.filter(Boolean).map(([name, value]) => html("div", html("dt", name), html("dd", value))),
  );

const entryOf = (questions, id) => (Object.hasOwn(questions, id) ? questions[id] : undefined);

/** `data` has the chosen round's `results`, and a `trend` of all rounds. */
export function questionCard(question, place, data, width) {
  const entry = entryOf(data.results.questions, question.id);
  const points = data.trend.map(({ round, questions }) => ({
    round,
    rows: entryOf(questions, question.id)?.estimates ?? [],
  }));
  const hasTrend = points.some(({ rows }) => rows.length);
  if (data.results.withheld && !hasTrend) return undefined;
  const privacy = entry?.epsilon == null ? say("mechanisms.names.unprotected") : `ε = ${epsilonText(entry.epsilon)}`;
  return html(
    "section.card",
    { id: `question-${place}` },
    html(
      "div",
      html("h2", { dir: "auto" }, question.text || question.id),
      entry && html("p.muted.small", `${sayCount("curator.reports", entry.n)} · ${privacy}`),
    ),
    entry ? estimates(entry, data.results.confidence) : html("p.muted", say("curator.too_few")),
    hasTrend && trendChart(points, Math.max(width - CARD_PADDING, 240)),
  );
}

function estimates(entry, confidence) {
  const { mean, quantiles = {} } = entry;
  const rows = [...entry.estimates];
  if (rows.length > MOST_IN_ORDER && !mean) rows.sort((a, b) => b.share - a.share);
  // Two digits of the interval's width are all that the figures can support.
  const decimals = mean && Math.min(Math.max(1 - Math.floor(Math.log10(mean.high - mean.low)), 0), 12);
  const amount = (value) => number(value, { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  const heading = say("results.interval", { confidence: percent(confidence) });
  const noisy = entry.mechanism !== "unprotected";
  const levels = Object.entries(quantiles).map(([level, value]) => [
    Number(level) === 0.5 ? say("curator.median") : say("curator.percentile", { level: percent(level) }),
    [amount(value), " ", html("small.muted", `(${rangeText(...entry.quantile_intervals[level].map(amount))})`)],
  ]);
  const notes = entry.notes ?? [];
  return [
    notes.filter(isWarning).map(noteLine),
    mean &&
      figures("dl.figures", [
        [say("curator.mean"), amount(mean.value)],
        [heading, rangeText(amount(mean.low), amount(mean.high))],
      ]),
    levels.length && figures("dl.figures.lesser", levels),
    rows.length ? intervalTable(rows, heading, noisy) : !mean && html("p.muted", say("curator.nothing_found")),
    notes.filter((note) => !isWarning(note)).map(noteLine),
  ];
}
