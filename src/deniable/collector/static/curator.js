// The curator's page: live results, and the few things that a curator can do.

import { epsilonText } from "./epsilon.js";
import { chooseLanguage, language, lookUp, number, say, sayCount } from "./language.js";
import { dropFragment, fill, fromFragment, html, masthead, notice } from "./page.js";
import { figures, percent, questionCard } from "./results.js";

const REFRESH_MS = 5000;
const PATIENCE_MS = 180_000; // Results give way to intake, and are dropped if nobody waits for them.
const MOST_ROWS = 60;
const TREND_ROUNDS = 30;

const surveyId = location.pathname.split("/").at(-2);
const api = new URL(`../../v1/surveys/${surveyId}`, location);
const tokenKey = `deniable-token:${api.pathname}`;

const view = { round: "", interval: "exact", confidence: "0.95" };
const parts = {
  trouble: html("div", { role: "alert", hidden: true }),
  results: html("div.stack"),
  tasks: html("section.card"),
};
const pastRounds = new Map();
let token, survey, data, timer;
let invitations = [];
let reading;

async function call(path, options = {}) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(api + path, { cache: "no-store", headers, ...options });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error?.message ?? response.statusText), { status: response.status });
}

const read = async (path) => (await call(path, { signal: reading.signal })).json();

function readResults(round) {
  const query = new URLSearchParams({ ...view, round, limit: MOST_ROWS });
  if (!round) query.delete("round");
  return read(`/results?${query}`);
}

/** A round's results change only with its respondents, so most need not be fetched again. */
async function readTrend(rounds, shown) {
  const trend = [];
  for (const { round, respondents } of rounds.slice(-TREND_ROUNDS)) {
    const stamp = `${respondents} ${view.interval} ${view.confidence}`;
    if (round !== shown.round && pastRounds.get(round)?.stamp !== stamp) {
      pastRounds.set(round, { stamp, results: await readResults(round) });
    }
    trend.push({ round, questions: (round === shown.round ? shown : pastRounds.get(round).results).questions });
  }
  return trend;
}

async function refresh() {
  clearTimeout(timer);
  reading?.abort(); // The collector then stops working on what is no longer wanted.
  const request = (reading = new AbortController());
  timer = setTimeout(() => request.abort(), PATIENCE_MS);
  try {
    const results = await readResults(view.round);
    if (!survey) chooseLanguage((survey = await read("")).language);
    const rounds = survey.rounds ? (await read("/rounds")).rounds : [];
    const fresh = { results, rounds, trend: rounds.length > 1 ? await readTrend(rounds, results) : [] };
    if (request !== reading) return;
    const before = data;
    data = fresh;
    if (before?.results.closed !== results.closed) draw();
    // Someone may be choosing from a list, or selecting text: redraw only what is new.
    else if (JSON.stringify(before) !== JSON.stringify(fresh)) drawResults();
    showTrouble();
  } catch (error) {
    if (request !== reading) return;
    if (error.status === 401) return askForToken(true);
    if (error.status === 404 && !data) return showUnknown();
    if (!data) draw();
    showTrouble(error.status < 429 ? error.message : say("curator.unreachable"));
  }
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
}

function showTrouble(text = "") {
  parts.trouble.hidden = !text;
  if (parts.trouble.textContent !== text) fill(parts.trouble, text && notice(text));
}

function frame(redraw, ...content) {
  document.title = [say("curator.results"), survey?.title].filter(Boolean).join(" · ");
  fill(document.body, masthead(redraw), html("main", content), html("footer"));
}

function showUnknown() {
  frame(showUnknown, html("section.card", html("h1", say("curator.unknown"))));
}

function askForToken(refused) {
  useToken("");
  data = undefined;
  const input = html("input", {
    id: "token",
    type: "password",
    required: true,
    pattern: "[ -~]+",
    autocomplete: "current-password",
  });
  function onsubmit(event) {
    event.preventDefault();
    useToken(input.value.trim());
    refresh();
  }
  frame(
    () => askForToken(refused),
    html(
      "form.card",
      { onsubmit },
      html("h1", say("curator.results")),
      html("p.muted", say("curator.token_hint")),
      refused && html("div", { role: "alert" }, notice(say("curator.wrong_token"), "p.notice.danger")),
      field(say("curator.token"), input),
      html("div", html("button.primary", say("curator.show"))),
    ),
  );
  input.focus();
}

/** The token is kept for this tab alone, and out of the address bar, which may be on a projector. */
function useToken(given) {
  token = given;
  try {
    if (given === undefined) token = sessionStorage.getItem(tokenKey);
    else sessionStorage.setItem(tokenKey, given);
  } catch {
    // Without storage, a reload asks for the token again.
  }
}

function draw() {
  const closed = data?.results.closed;
  frame(
    draw,
    html(
      "div.title",
      html("h1", { dir: "auto" }, survey?.title || survey?.id || say("curator.results")),
      data && html(closed ? "span.pill.closed" : "span.pill", closed ? say("curator.closed") : say("curator.open")),
    ),
    parts.trouble,
    data && [parts.results, parts.tasks],
  );
  if (!data) return;
  drawResults();
  drawTasks();
}

const field = (label, control) => html("label.field", html("span", label), control);

// Lists outlive a redraw, so that a new respondent does not shut one that is open.
const overview = { card: html("section.card"), figures: html("div"), choices: "" };

function picker(key, label, options) {
  function onchange(event) {
    view[key] = event.target.value;
    drawOverview();
    drawTasks();
    refresh();
  }
  return field(
    label,
    html(
      "select",
      { id: key, onchange },
      options.map(([value, text]) => html("option", { value, selected: value === view[key] }, text)),
    ),
  );
}

function drawOverview() {
  const { results } = data;
  const rounds = data.rounds.map(({ round }) => [round, round]).reverse();
  fill(
    overview.figures,
    figures("dl.figures", [
      [say("curator.respondents"), html("span", { id: "respondents" }, number(results.respondents))],
      [say("curator.epsilon"), epsilonText(survey.epsilon)],
      results.round && [say("curator.round"), results.round],
    ]),
  );
  const choices = JSON.stringify([language, view, rounds]);
  if (choices === overview.choices) return;
  overview.choices = choices;
  fill(
    overview.card,
    html(
      "div.overview",
      overview.figures,
      html(
        "div.row.fields",
        survey.rounds && picker("round", say("curator.round"), [["", say("curator.current_round")], ...rounds]),
        picker("interval", say("curator.interval"), Object.entries(lookUp("curator.kinds"))),
        picker(
          "confidence",
          say("curator.confidence"),
          ["0.9", "0.95", "0.99"].map((level) => [level, percent(level)]),
        ),
      ),
    ),
    html("p.muted.small", lookUp("curator.kind_hints")[view.interval]),
  );
}

function drawResults() {
  const { results } = data;
  const needed = Math.max(results.min_respondents, 1);
  const opened = [...parts.results.querySelectorAll("details[open]")].map((details) => details.closest("section").id);
  drawOverview();
  if (!overview.card.isConnected) parts.results.prepend(overview.card);
  while (overview.card.nextSibling) overview.card.nextSibling.remove();
  parts.results.append(
    ...[
      results.simulated && notice(say("results.simulated")),
      results.withheld &&
        html(
          "section.card",
          { id: "withheld" },
          html("h2", say("curator.withheld")),
          html("p.muted", sayCount("curator.withheld_why", needed, { have: number(results.respondents) })),
          html("progress", { max: needed, value: results.respondents, "aria-label": say("curator.respondents") }),
        ),
      ...survey.questions.map((question, place) => questionCard(question, place, data, parts.results.clientWidth)),
    ].filter(Boolean),
  );
  for (const id of opened) document.querySelector(`#${id} details`)?.setAttribute("open", "");
}

function drawTasks() {
  const isOpen = !data.results.closed;
  const link = new URL(`../${surveyId}`, location).href;
  const task = (title, hint, ...content) => html("div.task", html("h3", title), html("p.muted.small", hint), content);
  fill(
    parts.tasks,
    html("h2", say("curator.manage")),
    html(
      "div.tasks",
      isOpen &&
        !survey.invitations &&
        task(say("curator.link"), say("curator.shared_hint"), html("a", { href: link }, link)),
      isOpen &&
        survey.invitations &&
        task(say("curator.invitations"), say("curator.invitations_hint"), invitationForm()),
      task(
        say("curator.export"),
        say("curator.export_hint"),
        html(
          "div.row",
          action("button", say("curator.export_all"), () => exportReports("")),
          view.round &&
            action("button", say("curator.export_round", { round: view.round }), () => exportReports(view.round)),
        ),
      ),
      isOpen &&
        survey.rounds === "manual" &&
        task(
          say("curator.next_round"),
          say("curator.next_round_hint"),
          action("button", say("curator.open_round"), () =>
            confirmThenPost("/rounds", say("curator.open_round"), say("curator.next_round_hint")),
          ),
        ),
      isOpen &&
        task(
          say("curator.close"),
          say("curator.close_hint"),
          action("button.danger", say("curator.close"), () =>
            confirmThenPost("/close", say("curator.close"), say("curator.close_hint")),
          ),
        ),
    ),
  );
}

/** A button that ignores a second press while it works, and says beside itself if it failed. */
function action(tag, label, work) {
  const failure = html("div", { role: "alert" });
  let busy = false;
  async function onclick() {
    if (busy) return;
    busy = true;
    fill(failure);
    await work().catch((error) =>
      fill(failure, notice(say("curator.failed", { reason: error.message }), "p.notice.danger")),
    );
    busy = false;
  }
  return [html(tag, { type: "button", onclick }, label), failure];
}

async function confirmThenPost(path, title, consequence) {
  const dialog = html(
    "dialog.card",
    { "aria-labelledby": "decision" },
    html("h2", { id: "decision" }, title),
    html("p", consequence, " ", html("strong", say("curator.final"))),
    html(
      "div.row",
      html("button", { onclick: () => dialog.close() }, say("curator.cancel")),
      html("button.primary", { onclick: () => dialog.close("confirmed") }, title),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  dialog.remove();
  if (dialog.returnValue !== "confirmed") return;
  await call(path, { method: "POST" });
  await refresh();
}

function invitationForm() {
  const count = html("input", { id: "count", type: "number", min: 1, value: 10, required: true });
  async function create() {
    if (!count.reportValidity()) return;
    const response = await call("/invitations", {
      method: "POST",
      body: JSON.stringify({ count: count.valueAsNumber }),
    });
    invitations = invitations.concat((await response.json()).links);
    drawTasks();
    document.getElementById("links").focus();
  }
  const text = `${invitations.join("\n")}\n`;
  return [
    html("div.row.fields", field(say("curator.how_many"), count), action("button", say("curator.create"), create)),
    invitations.length && [
      html(
        "textarea",
        { id: "links", readonly: true, rows: 5, wrap: "off", "aria-label": say("curator.invitations") },
        text,
      ),
      html(
        "button",
        { onclick: () => download(new Blob([text]), `${survey.id}-invitations.txt`) },
        say("curator.save"),
      ),
    ],
  ];
}

async function exportReports(round) {
  const response = await call(round ? `/export?${new URLSearchParams({ round })}` : "/export");
  download(await response.blob(), `${[survey.id, round].filter(Boolean).join("-")}.parquet`);
}

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function start() {
  const given = fromFragment("token");
  dropFragment();
  useToken(given);
  if (token) refresh();
  else askForToken(false);
}

chooseLanguage();
start();
addEventListener("hashchange", start);
addEventListener("resize", () => data?.trend.length && drawResults());
document.addEventListener("visibilitychange", () => token && !document.hidden && refresh());
