// The curator's page: it watches the collector, and decides which screen to show.

import { region } from "./curator-controls.js";
import { Failure, request, token } from "./curator-requests.js";
import { clearResults, loadResults, results, withheldCard } from "./curator-results.js";
import { tasksCard } from "./curator-tasks.js";
import { takeTokenFromLink, tokenForm } from "./curator-token.js";
import { chooseFirstRound, chosenRound, currentView, respondentsIn, viewCard, viewSummary } from "./curator-view.js";
import { chooseLanguage, language, LANGUAGES, say, wording } from "./language.js";
import { fill, html, masthead, notice } from "./page.js";
import { nearest } from "./tags.js";

const REFRESH_MS = 5000;
const PATIENCE_MS = 180_000; // Results give way to intake, and are dropped if nobody waits for them.

let survey, progress;
let rendered; // What the results on screen were fetched for. Without it, all is read afresh.
let accepted; // The last token that worked.
let reading, timer, screen;

async function refresh() {
  clearTimeout(timer);
  reading?.abort(); // The collector then stops working on what is no longer wanted.
  const mine = (reading = new AbortController());
  timer = setTimeout(() => mine.abort(), PATIENCE_MS);
  try {
    await read(mine.signal);
    trouble("");
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (mine !== reading) return;
    rendered = undefined; // The collector may come back from a restart, with other wording.
    if (error.code === "unauthorized") {
      return askForToken(token.get() === accepted ? "curator.replaced_token" : "curator.wrong_token");
    }
    if (error.code === "unknown_survey") return showUnknown();
    trouble(error.code === "unreachable" ? say("curator.unreachable") : error.wording);
    draw();
  }
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
}

async function read(signal) {
  const fresh = await request("/progress", { signal });
  accepted = token.get();
  if (!rendered) {
    const served = await request("", { signal });
    if (!survey) chooseFirstRound(served, fresh);
    survey = served;
    // A survey's `words` are for respondents, so this page keeps to the languages that it has.
    chooseLanguage({ language: nearest([survey.language], LANGUAGES) });
  }
  progress = fresh;
  const view = currentView(progress);
  // Tallies only grow, so the same numbers of respondents mean the same results.
  const wanted = JSON.stringify([language, view, respondentsIn(view, progress)]);
  draw();
  if (lacking()) clearResults();
  else if (wanted !== rendered) await loadResults(view, signal);
  rendered = wanted;
  results.ariaBusy = null;
}

/** `have` and `need`, while the view has too few respondents for any results. */
function lacking() {
  const have = Math.max(0, ...respondentsIn(currentView(progress), progress));
  const need = Math.max(progress.min_respondents, 1);
  return have < need && { have, need };
}

const title = () => survey && (wording(survey, "title") || survey.id);

/** Puts up the masthead and `main`, unless this screen is up already in this language. */
function show(name, redraw, main) {
  document.title = [say("curator.results"), title()].filter(Boolean).join(" · ");
  if (screen === `${name} ${language}`) return;
  screen = `${name} ${language}`;
  document.querySelector("dialog")?.close();
  fill(document.body, masthead(redraw), main, html("footer"));
}

function showUnknown() {
  clearTimeout(timer);
  show("unknown", showUnknown, html("main", html("section.card", html("h1", say("curator.unknown")))));
}

function askForToken(problem) {
  clearTimeout(timer);
  token.set("");
  progress = rendered = screen = undefined;
  clearResults();
  show("token", () => askForToken(problem), html("main", tokenForm(problem && say(problem), refresh)));
  document.getElementById("token").focus();
}

const trouble = region("div.trouble", (text) => text && notice(text));
const troubleAlert = Object.assign(trouble(""), { role: "alert" });

const heading = region("div.title", (text, closed, size) => [
  html("h1", { dir: "auto" }, text),
  size && [
    closed ? html("span.pill.closed", say("curator.closed")) : html("span.pill", say("curator.open")),
    html(
      "p",
      html("strong", { id: "size" }, size),
      html("a", { id: "to-manage", href: "#manage" }, say("curator.manage")),
    ),
  ],
]);

const page = region("main", (...parts) => parts);

function draw() {
  const shortfall = progress && lacking();
  const main = page(
    heading(title() || say("curator.results"), progress?.closed, progress && viewSummary(progress)),
    troubleAlert,
    progress && [
      viewCard(survey, progress, !shortfall),
      withheldCard(shortfall, currentView(progress).round),
      results,
      tasksCard(survey, progress, chosenRound(progress)),
    ],
  );
  show("results", redraw, main);
}

function redraw() {
  draw();
  refresh();
}

chooseLanguage();
if (takeTokenFromLink() || token.get()) refresh();
else askForToken();
addEventListener("hashchange", () => takeTokenFromLink() && refresh());
addEventListener("collectorchange", () => token.get() && refresh());
document.addEventListener("visibilitychange", () => token.get() && !document.hidden && refresh());
