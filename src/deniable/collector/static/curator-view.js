// Which results to show, and taking them away as a spreadsheet, a page or a print.

import { results } from "./curator-results.js";
import { lookUp, number, say, sayCount, wording } from "./language.js";
import { action, announceChange, download, field, fileName, region } from "./manage-controls.js";
import { requestResults, surveyId } from "./manage-requests.js";
import { html } from "./page.js";

const TREND = "round";
const CONFIDENCES = ["0.9", "0.95", "0.99"];

// No round means whichever is current.
const chosen = { round: "", by: "", interval: "exact", confidence: "0.95" };

/** Apps report a round after it ends, so while the current one is empty, begin with the last that has results. */
export function chooseFirstRound(survey, progress) {
  if (survey.rounds === "manual" || progress.respondents) return;
  const least = Math.max(progress.min_respondents, 1);
  chosen.round = progress.rounds.findLast(({ respondents }) => respondents >= least)?.round ?? "";
}

export const chosenRound = (progress) => chosen.round || progress.round;

/** The options of the results route. A trend is of all rounds. */
export const currentView = (progress) => ({ ...chosen, round: chosen.by === TREND ? "" : chosenRound(progress) });

/** The number of respondents in each round that this view shows. */
export function respondentsIn({ round }, progress) {
  const rounds = progress.rounds.length ? progress.rounds : [progress];
  return rounds.filter((one) => !round || one.round === round).map((one) => one.respondents);
}

/** Which round is shown, and how many have answered in it. */
export function viewSummary(progress) {
  if (chosen.by === TREND) return say("curator.trend");
  const view = currentView(progress);
  const size = sayCount("curator.respondents", respondentsIn(view, progress)[0] ?? 0);
  return view.round ? `${say("curator.named_round", view)} · ${size}` : size;
}

function picker(key) {
  function onchange(event) {
    chosen[key] = event.target.value;
    results.ariaBusy = "true";
    announceChange();
  }
  const option = ([value, text]) => html("option", { value, selected: value === chosen[key] }, text);
  return region("div", (label, options) => field(label, html("select", { id: key, onchange }, options.map(option))));
}

const pickers = Object.fromEntries(Object.keys(chosen).map((key) => [key, picker(key)]));

function groupingName(survey, by) {
  if (by === TREND) return say("curator.trend");
  const question = survey.questions.find(({ id }) => id === by);
  return say("curator.by_group", { question: (question && wording(question, "text")) || by });
}

const choices = region("div.choices", (...fields) => fields);
const hint = region("p.muted.small", (interval) => lookUp("curator.kind_hints")[interval]);

const saving = region("div.row", (view) => {
  const save = (format) => async () => {
    const bytes = await requestResults(view, format, { as: "blob" });
    download(bytes, fileName(format, surveyId, "results", view.round, view.by && `by-${view.by}`));
  };
  return [
    action("button", "spreadsheet", say("curator.spreadsheet"), save("csv")),
    action("button", "save-page", say("curator.save_page"), save("html")),
    html("button", { id: "print", onclick: () => print() }, say("curator.print")),
  ];
});

const card = region("section.card.controls", (...parts) => parts);

export function viewCard(survey, progress, hasResults) {
  const rounds = progress.rounds.map(({ round }) => [round, say("curator.named_round", { round })]).reverse();
  const groups = progress.groupings.map((by) => [by, groupingName(survey, by)]);
  if (!hasResults && !rounds.length) return undefined;
  const levels = CONFIDENCES.map((level) => [level, number(Number(level), { style: "percent" })]);
  return card(
    choices(
      groups.length && pickers.by(say("curator.show_for"), [["", say("curator.everyone")], ...groups]),
      rounds.length &&
        chosen.by !== TREND &&
        pickers.round(say("curator.round"), [["", say("curator.current_round", progress)], ...rounds]),
      hasResults && pickers.interval(say("curator.interval"), Object.entries(lookUp("curator.kinds"))),
      hasResults && pickers.confidence(say("curator.confidence"), levels),
    ),
    hasResults && [hint(chosen.interval), saving(currentView(progress))],
  );
}
