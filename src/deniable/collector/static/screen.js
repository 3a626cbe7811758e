// The frame of the respondent's page, and the parts that several of its screens have.

import { backlog } from "./backlog.js";
import { language, LANGUAGES, lookUp, say, wording, writtenIn } from "./language.js";
import { fill, html, icon, linked, masthead } from "./page.js";
import { nearest } from "./tags.js";

const page = document.getElementById("page");
// It is in the HTML, and so stays if a script fails to load or to draw.
const notLoaded = document.getElementById("not-loaded");
let isFirst = true;

/** Take everything off the page, at once. */
export function blank() {
  page.replaceChildren(notLoaded);
  const spoken = nearest([language], LANGUAGES);
  for (const section of notLoaded.children) section.hidden = Boolean(spoken) && section.lang !== spoken;
}

/** Show what `screen()` gives, again after each change of language. A screen reader is taken to what is new. */
export function show(survey, screen) {
  function draw() {
    document.title = wording(survey, "title") || say("respondent.survey");
    const heading = html("h1", { tabindex: -1, ...writtenIn(survey, "title") }, document.title);
    const contact = survey.contact && [html("strong", say("respondent.contact")), written("p", survey, "contact")];
    const main = html(survey.shuffler ? "main.shuffled" : "main", html("div.opening", heading), backlog(), screen());
    fill(page, masthead(draw), main, html("footer", contact));
  }
  draw();
  if (!isFirst) {
    scrollTo(0, 0);
    (page.querySelector(".outcome h2") ?? page.querySelector("h1")).focus({ preventScroll: true });
  }
  isFirst = false;
}

/** The survey's own words, if it has them. */
export function written(tag, survey, key) {
  const text = wording(survey, key);
  return text && html(`${tag}.written`, writtenIn(survey, key), linked(text));
}

export const button = (tag, label, onclick) => html(tag, { type: "button", onclick }, label);

export function outcome(kind, [title, ...sentences], ...rest) {
  const symbol = { sent: "check", queued: "clock" }[kind] ?? "warning";
  return html(
    `section.card.outcome.${kind}`,
    icon(symbol),
    html("h2", { tabindex: -1 }, title),
    sentences.filter(Boolean).map((sentence) => html("p", sentence)),
    rest,
  );
}

/** A title and what to do. An error's own message is English, so other languages get its code to pass on. */
export function problemWords({ code, name, message }) {
  const ofParties = lookUp("parties.problems");
  const alike = { shuffler_only: ofParties.wrong_host, wrong_key: ofParties.key_changed };
  const problems = { ...lookUp("respondent.problems"), ...ofParties, ...alike };
  const known = Object.hasOwn(problems, code);
  const { title, why } = problems[known ? code : "other"];
  if (known && code !== "invalid_survey") return [title, why];
  return [title, why, nearest([language], ["en"]) ? message : say("respondent.error_code", { code: code ?? name })];
}
