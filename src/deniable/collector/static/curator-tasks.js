// What a curator can do with the survey: hand it out, export it, move it on and close it.

import { language, number, say } from "./language.js";
import { action, confirmed, download, fileName, region, task } from "./manage-controls.js";
import { invitationsTask } from "./manage-invitations.js";
import { request, respondentsLink, surveyId } from "./manage-requests.js";
import { html } from "./page.js";

const linkTask = region("div.task", () =>
  task(say("curator.link"), say("curator.shared_hint"), html("a", { href: respondentsLink }, respondentsLink)),
);

/** A file for each edition. One that is refused does not hold back the others, and is then shown. */
async function exportReports(round, editions) {
  const failures = [];
  for (const edition of editions.length ? editions : [""]) {
    try {
      const file = await request("/export", { query: { round, edition }, as: "blob" });
      download(file, fileName("parquet", surveyId, edition && `edition-${edition}`, round));
    } catch (failure) {
      failures.push(failure);
    }
  }
  if (failures.length) throw failures[0];
}

const leftOut = region("div.left-out", (small, dropped, least) => {
  function line(key, names) {
    const rounds = new Intl.ListFormat(language).format(names.map((round) => say("curator.named_round", { round })));
    return names.length && html("p.small", say(key, { rounds, least: number(least) }));
  }
  return [line("curator.left_out_small", small), line("curator.left_out_dropped", dropped)];
});

const exportTask = region("div.task", (round, omissions, ofAll, ofRound) =>
  task(
    say("curator.export"),
    say("curator.export_hint"),
    html(
      "div.row",
      action("button", "export", say(round ? "curator.export_rounds" : "curator.export_all"), () => exportReports("", ofAll)),
      round && action("button", "export-round", say("curator.export_round", { round }), () => exportReports(round, ofRound)),
    ),
    omissions,
  ),
);

// The button, the question and the request all name the round that was current when this was drawn.
const roundTask = region("div.task", (round) => {
  const names = { round, next: Number(round) + 1 };
  const [label, hint] = [say("curator.open_round", names), say("curator.next_round_hint", names)];
  async function open() {
    if (await confirmed(label, hint)) await request("/rounds", { method: "POST", query: { ends: round } });
  }
  return task(say("curator.next_round"), hint, action("button", "next-round", label, open));
});

const closeTask = region("div.task", () => {
  const [label, hint] = [say("curator.close"), say("curator.close_hint")];
  async function close() {
    if (await confirmed(label, hint)) await request("/close", { method: "POST" });
  }
  return task(label, hint, action("button.danger", "close", label, close));
});

const card = region("section.card.controls", (tasks) => [
  html("h2", { id: "manage", tabindex: -1 }, say("curator.manage")),
  html("div.tasks", tasks),
]);

export function tasksCard(survey, progress, shownRound) {
  const { closed, invitations, rounds } = progress;
  const named = (reason) => rounds.filter((one) => one.left_out === reason).map((one) => one.round);
  const editions = (wanted) =>
    (progress.editions ?? [])
      .filter((one) => one.rounds.some(({ round }) => wanted(round)))
      .map((one) => one.edition);
  const dropped = named("dropped");
  return card([
    invitations ? invitationsTask(progress) : !closed && linkTask(),
    exportTask(
      shownRound,
      leftOut(named("small"), dropped, progress.min_respondents),
      editions((round) => !dropped.includes(round)),
      editions((round) => round === shownRound),
    ),
    !closed && survey.rounds === "manual" && roundTask(progress.round),
    !closed && closeTask(),
  ]);
}
