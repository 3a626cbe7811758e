// The curator's charts, drawn from the results JSON.

import { labelText, number, say } from "./language.js";
import { html, svg } from "./page.js";

const TREND_LINES = 5;
const TREND = { height: 230, left: 46, right: 14, top: 10, bottom: 28 };

/** Whether the reports leave open that no one is in this category. */
const nearZero = (row, noisy) => noisy && row.low <= 0;

const fixed = (digits) => ({ minimumFractionDigits: digits, maximumFractionDigits: digits });
const signed = (text) => text.replace(/^-(?=[0.,%]*$)/, "").replace("-", "−");
const share = (value, digits = 1) => signed(number(value, { style: "percent", ...fixed(digits) }));

export const rangeText = (low, high) => say("results.range", { low, high });

/** The least round number that is at least `value`, with round halves. */
function axisEnd(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1e-6)));
  return Math.min(1, unit * [1, 1.5, 2, 3, 4, 5, 6, 8, 10].find((step) => step * unit >= value));
}

const axisLabel = (value) => number(value, { style: "percent", maximumSignificantDigits: 3 });
const along = (value, end) => `${100 * Math.min(Math.max(value / end, 0), 1)}%`;

/** A table with a bar and an interval for each row. The figures are text; the bars repeat them. */
export function intervalTable(rows, heading, noisy) {
  const end = axisEnd(Math.max(...rows.map((row) => row.high)));
  const widest = Math.max(...rows.map((row) => row.high - row.low));
  const digits = widest >= 0.01 ? 1 : widest >= 0.001 ? 2 : 3;
  const bounds = ({ low, high }) => [low, high].map((bound) => share(bound, high - low < 0.001 ? 3 : digits));
  const line = (row) =>
    html(
      nearZero(row, noisy) ? "tr.near-zero" : "tr",
      html(
        "th",
        { scope: "row" },
        html("bdi", labelText(row.category)),
        nearZero(row, noisy) && html("small", say("results.near_zero")),
      ),
      html(
        "td.plot",
        { "aria-hidden": "true" },
        html(
          "div.track",
          html("div.bar", { style: { width: along(row.share, end) } }),
          html("div.whisker", { style: { left: along(row.low, end), width: along(row.high - row.low, end) } }),
        ),
      ),
      html("td.share", share(row.share, digits)),
      html("td.range", rangeText(...bounds(row))),
      html("td.count", signed(number(row.count, fixed(0)))),
    );
  return html(
    "table.estimates",
    html(
      "thead",
      html(
        "tr",
        html("th", { scope: "col" }, say("curator.answer")),
        html(
          "td.plot",
          { "aria-hidden": "true" },
          html(
            "div.axis",
            [0, end / 2, end].map((at) => html("span", axisLabel(at))),
          ),
        ),
        html("th.share", { scope: "col" }, say("curator.share")),
        html("th.range", { scope: "col" }, heading),
        html("th.count", { scope: "col" }, say("curator.people")),
      ),
    ),
    html("tbody", rows.map(line)),
  );
}

/**
 * The largest categories from round to round, each with its interval as a band.
 * `points` is `[{ round, rows }]`, oldest first. A withheld round has no rows and leaves a gap.
 */
export function trendChart(points, width) {
  const totals = new Map();
  for (const row of points.flatMap((point) => point.rows)) {
    totals.set(row.category, (totals.get(row.category) ?? 0) + row.share);
  }
  if (totals.size === 2) totals.delete(false); // "No" only mirrors "Yes".
  const labels = [...totals.keys()].sort((a, b) => totals.get(b) - totals.get(a)).slice(0, TREND_LINES);
  const series = labels.map((label) => points.map(({ rows }) => rows.find((row) => row.category === label)));

  const { height, left, right, top, bottom } = TREND;
  const end = axisEnd(Math.max(...series.flat().map((row) => row?.high ?? 0)));
  const x = (place) => left + ((width - left - right) * (place + 0.5)) / points.length;
  const y = (value) => top + (height - top - bottom) * (1 - Math.min(Math.max(value / end, 0), 1));
  const labelEvery = Math.ceil((points.length * 56) / (width - left - right));

  const draw = (rows, index) =>
    svg(
      `g.series.series-${index}`,
      rows.map((row, place) => {
        const next = rows[place + 1];
        const [here, there] = [x(place), x(place + 1)];
        return (
          row && [
            next &&
              svg("path.band", { d: `M${here} ${y(row.low)}V${y(row.high)}L${there} ${y(next.high)}V${y(next.low)}z` }),
            next && svg("path.line", { d: `M${here} ${y(row.share)}L${there} ${y(next.share)}` }),
            !next && !rows[place - 1] && svg("path.alone", { d: `M${here} ${y(row.low)}V${y(row.high)}` }),
            svg("circle", { cx: here, cy: y(row.share), r: 3 }),
          ]
        );
      }),
    );
  const cell = (row) => (row ? `${share(row.share)} (${rangeText(share(row.low), share(row.high))})` : "—");
  return html(
    "figure.trend",
    html(
      "figcaption",
      html("h3", say("curator.trend")),
      totals.size > labels.length && html("span.muted.small", say("curator.largest", { count: labels.length })),
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": say("curator.trend_description") },
      [0, end / 2, end].map((at) => [
        svg("path.grid", { d: `M${left} ${y(at)}H${width - right}` }),
        svg("text", { x: left - 8, y: y(at) + 4, "text-anchor": "end" }, axisLabel(at)),
      ]),
      points.map(
        ({ round }, place) =>
          (points.length - 1 - place) % labelEvery === 0 &&
          svg("text", { x: x(place), y: height - 6, "text-anchor": "middle" }, round.replace(/^\d{4}-/, "")),
      ),
      series.map(draw),
    ),
    html(
      "ul.legend",
      labels.map((label, index) =>
        html(
          "li",
          svg(
            `svg.series.series-${index}`,
            { viewBox: "0 0 28 8", "aria-hidden": "true" },
            svg("path.line", { d: "M0 4H28" }),
          ),
          labelText(label),
        ),
      ),
    ),
    html(
      "details",
      html("summary", say("curator.as_table")),
      html(
        "div.scrolls",
        { tabindex: 0 },
        html(
          "table.plain",
          html(
            "thead",
            html(
              "tr",
              [say("curator.round"), ...labels.map(labelText)].map((text) => html("th", { scope: "col" }, text)),
            ),
          ),
          html(
            "tbody",
            points.map(({ round }, place) =>
              html(
                "tr",
                html("th", { scope: "row" }, round),
                series.map((rows) => html("td", cell(rows[place]))),
              ),
            ),
          ),
        ),
      ),
    ),
  );
}
