// The curator's page: the results, or why there are none yet, and what can be done with the survey.

import { clearResults, loadResults, results, withheldCard } from "./curator-results.js";
import { heldCard, skippedNotice } from "./curator-shuffled.js";
import { tasksCard } from "./curator-tasks.js";
import { chooseFirstRound, chosenRound, currentView, respondentsIn, viewCard, viewSummary } from "./curator-view.js";
import { language, say } from "./language.js";
import { region } from "./manage-controls.js";
import { manage } from "./manage.js";
import { html } from "./page.js";

const words = {
  name: "curator.results",
  private: "curator.private",
  token: "curator.token",
  source: "curator.token_source",
  show: "curator.show",
  replace: "curator.token_replace",
  unreachable: "curator.unreachable",
};

let rendered; // What the results on screen were fetched for.

/** `have` and `need`, while the view has too few respondents for any results. */
function lacking(progress) {
  const have = Math.max(0, ...respondentsIn(currentView(progress), progress));
  const need = Math.max(progress.min_respondents, 1);
  return have < need && { have, need };
}

async function load(progress, signal, isCurrent) {
  const view = currentView(progress);
  // Tallies only grow, so the same numbers of respondents mean the same results.
  const wanted = JSON.stringify([language, view, respondentsIn(view, progress)]);
  if (lacking(progress)) clearResults();
  else if (wanted !== rendered || !isCurrent) await loadResults(view, signal);
  rendered = wanted;
  results.ariaBusy = null;
}

const byline = region("p", (size, hasTasks) => [
  html("strong", { id: "size" }, size),
  hasTasks && html("a", { id: "to-manage", href: "#manage" }, say("curator.manage")),
]);

function parts(survey, progress) {
  const shortfall = lacking(progress);
  const { round } = currentView(progress);
  // A collector cannot know how many have answered at the shuffler, and has nothing to manage.
  const isHeld = survey.shuffler && shortfall.have === 0;
  return [
    byline(isHeld ? say("curator.not_released") : viewSummary(progress), !survey.shuffler),
    viewCard(survey, progress, !shortfall),
    skippedNotice(progress.skipped),
    heldCard(isHeld && survey, progress.closed, round),
    withheldCard(!isHeld && shortfall, round),
    results,
    !survey.shuffler && tasksCard(survey, progress, chosenRound(progress)),
  ];
}

manage({ words, parts, load, begin: chooseFirstRound, forget: clearResults });
