// What the curator's and the operator's pages share: watching the server, and choosing the screen.

import { epsilonText } from "./epsilon.js";
import { chooseLanguage, language, LANGUAGES, say, wording } from "./language.js";
import { region } from "./manage-controls.js";
import { Failure, request, token } from "./manage-requests.js";
import { takeTokenFromLink, tokenForm } from "./manage-token.js";
import { fill, html, masthead, notice } from "./page.js";
import { nearest } from "./tags.js";

const REFRESH_MS = 5000;
const PATIENCE_MS = 180_000; // Results give way to intake, and are dropped if nobody waits for them.

let role, survey, progress;
let isCurrent; // Whether the last reading worked. If not, all is read afresh.
let accepted; // The last token that worked.
let reading, timer, screen;

async function refresh() {
  clearTimeout(timer);
  reading?.abort(); // The server then stops working on what is no longer wanted.
  const mine = (reading = new AbortController());
  timer = setTimeout(() => mine.abort(), PATIENCE_MS);
  try {
    await read(mine.signal);
    trouble("");
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (mine !== reading) return;
    isCurrent = false; // The server may come back from a restart, with other wording.
    if (error.code === "unauthorized") {
      return askForToken(token.get() === accepted ? "curator.replaced_token" : "curator.wrong_token");
    }
    if (error.code === "unknown_survey") return showUnknown();
    trouble(error.code === "unreachable" ? say(role.words.unreachable) : error.wording);
    draw();
  }
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
}

async function read(signal) {
  const fresh = await request("/progress", { signal });
  accepted = token.get();
  if (!isCurrent) {
    const served = await request("", { signal });
    if (!survey) role.begin?.(served, fresh);
    survey = served;
    // A survey's `words` are for respondents, so this page keeps to the languages that it has.
    chooseLanguage({ language: nearest([survey.language], LANGUAGES) });
  }
  progress = fresh;
  draw();
  await role.load?.(progress, signal, isCurrent);
  isCurrent = true;
}

const title = () => survey && (wording(survey, "title") || survey.id);

/** Puts up the masthead and `main`, unless this screen is up already in this language. */
function show(name, redraw, main) {
  document.title = [say(role.words.name), title()].filter(Boolean).join(" · ");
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
  progress = screen = undefined;
  role.forget?.();
  show("token", () => askForToken(problem), html("main", tokenForm(role.words, problem && say(problem), refresh)));
  document.getElementById("token").focus();
}

const trouble = region("div.trouble", (text) => text && notice(text));
const troubleAlert = Object.assign(trouble(""), { role: "alert" });

const heading = region("div.title", (text, closed, byline) => [
  html("h1", { dir: "auto" }, text),
  byline && [
    closed ? html("span.pill.closed", say("curator.closed")) : html("span.pill", say("curator.open")),
    byline,
  ],
]);

const page = region("main", (...parts) => parts);

function draw() {
  const [byline, ...cards] = progress ? role.parts(survey, progress) : [];
  // Regions do not tell elements apart, so each page has one lasting byline.
  show("main", redraw, page(heading(title() || say(role.words.name), progress?.closed, byline), troubleAlert, cards));
}

function redraw() {
  draw();
  refresh();
}

/**
 * Runs a page. `words` names its own sentences, and `parts(survey, progress)` gives the regions
 * under the title. It may also `begin` with the first reading, `load` more after each one, and
 * `forget` that when the token is refused.
 */
export function manage(page) {
  role = page;
  chooseLanguage();
  if (takeTokenFromLink() || token.get()) refresh();
  else askForToken();
  addEventListener("hashchange", () => takeTokenFromLink() && refresh());
  addEventListener("collectorchange", () => token.get() && refresh());
  document.addEventListener("visibilitychange", () => token.get() && !document.hidden && refresh());
}

/** Both epsilons of a survey with a shuffler. The central one and delta are written as fractions. */
export function bothEpsilons({ epsilon, shuffler, round }) {
  const text = (fraction) => epsilonText(fraction.split("/").map(Number).reduce((above, below) => above / below));
  const figures = { central: text(shuffler.epsilon), delta: text(shuffler.delta), local: epsilonText(epsilon) };
  return [say("curator.epsilons", figures), round && [" ", say("curator.each_round")]];
}
