// Sending a report, and the screen that says what became of it.

import { invitationBox } from "./invitation.js";
import { language, say } from "./language.js";
import { dropFragment, fill, html } from "./page.js";
import { completionNote, heldNote, notShownNote, quoted, sealedNote } from "./parties.js";
import { costCard } from "./protection.js";
import { sentReport } from "./questions.js";
import { button, outcome, problemWords } from "./screen.js";
import { sentTable } from "./tables.js";
import { localeOf } from "./tags.js";

const IDLE_SECONDS = 90;

/** A report for a shuffler has so little noise that, unmixed, it is kept from onlookers as a true answer is. */
const isTelling = ({ shuffler }, { protect }) => Boolean(shuffler) || !protect;

/** Without `answers`, it sends the report that was drawn before. */
export async function sendReport(visit, answers, limits) {
  if (visit.shared) dropFragment(); // Or Back and the history would hand the invitation to the next person.
  const status = await visit.client.submit(answers, limits);
  visit.drafts = {};
  visit.note(status);
  showReceipt(visit, status.drew ? status.submission : undefined);
}

/**
 * `fresh` is the submission, if it was drawn just now. Only then, and only for a while, are its
 * telling reports shown: whoever is at this browser later may be someone else.
 */
export function showReceipt(visit, fresh) {
  const already = !fresh && !visit.shared;
  const screen = () => [
    fateCard(visit, already),
    invitationBox(visit, visit.status.error),
    visit.shared &&
      html(
        "div.send",
        button("button.primary", say("respondent.next"), visit.nextPerson),
        html("p.muted.small", say("respondent.next_why")),
      ),
    reportCard(visit, fresh),
    costCard(visit.client, visit.status, visit.shared),
  ];
  function conceal() {
    fresh = undefined;
    if (!visit.ended) document.getElementById("report").replaceWith(reportCard(visit));
  }
  if (fresh && !visit.shared && visit.client.units.some((unit) => isTelling(visit.client.survey, unit)))
    setTimeout(conceal, 1000 * IDLE_SECONDS);
  // The report is gone if another tab has taken it over, with a better invitation.
  visit.onfate = () => (visit.status.submission ? visit.show(screen) : visit.restart());
  visit.show(screen);
  visit.clearWhenIdle(IDLE_SECONDS);
}

function fateCard(visit, already) {
  const { survey } = visit.client;
  const { state, error } = visit.status;
  const remark = already && say("respondent.already");
  if (state === "refused")
    return outcome(state, [say("respondent.refused"), ...problemWords(error), remark], resendButton(visit));
  if (state === "queued") {
    const why = say(visit.isUnsaved ? "respondent.queued_unsaved" : "respondent.queued_why");
    const link = survey.completionUrl && say("respondent.finish_later");
    return outcome(state, [say("respondent.queued"), why, link, remark], resendButton(visit));
  }
  const thanks = quoted("p.thanks", survey, "thanks");
  return outcome(
    state,
    [say(thanks ? "respondent.received" : "respondent.sent")],
    heldNote(survey),
    thanks,
    survey.completionUrl && [completionNote(survey), completionLink(survey.completionUrl)],
    html("p", remark || say(survey.round ? "respondent.sent_round" : "respondent.sent_why")),
  );
}

/** The same address for everyone, which the person follows or not. */
const completionLink = (href) =>
  html("a.finish", { href, rel: "noreferrer" }, say("respondent.finish", { site: new URL(href).host }));

function resendButton(visit) {
  const feedback = html("p.resent", { role: "status" });
  async function resend() {
    fill(feedback, say("respondent.sending"));
    try {
      const status = await visit.client.status();
      visit.note(status.submission ? await visit.client.submit() : status);
      const time = new Date().toLocaleTimeString(localeOf(language));
      const key = visit.status.state === "queued" ? "respondent.still_queued" : "respondent.still_refused";
      fill(feedback, say(key, { time })); // Any other fate has drawn a screen of its own.
    } catch (error) {
      fill(feedback, problemWords(error).join(" — "));
    }
  }
  return [button("button", say("respondent.resend"), resend), feedback];
}

function reportCard({ client, status }, fresh) {
  const submission = fresh ?? status.submission;
  if (client.survey.shuffler && !fresh) return html("section.card", { id: "report" }, notShownNote(client.survey));
  const shown = client.survey.units.filter(
    ({ id, protect }) => (protect || fresh) && Object.hasOwn(submission.reports, id),
  );
  const reports = Object.fromEntries(shown.map(({ id }) => [id, submission.reports[id]]));
  return html(
    "section.card",
    { id: "report" },
    html(
      "div",
      html("h2", say(status.state === "sent" ? "respondent.what_was_sent" : "respondent.what_waits")),
      shown.some(({ protect }) => protect) && html("p.muted", say("respondent.may_differ")),
      sealedNote(client.survey),
    ),
    shown.map((unit) =>
      unit.members ? sentTable(unit, reports[unit.id], client.survey.questions) : sentReport(unit, reports[unit.id]),
    ),
    !fresh && client.questions.some(({ protect }) => !protect) && html("p.muted", say("respondent.not_shown_again")),
    html(
      "details.how",
      html("summary", say("respondent.raw")),
      html("pre", { translate: "no", dir: "ltr" }, JSON.stringify({ ...submission, reports }, null, 2)),
    ),
  );
}
