// The respondent's way from the link to the questions. All that touches privacy is in deniable.js.

import { rememberLanguage, repairAddress } from "./address.js";
import { showQuestions } from "./answering.js";
import { invitationBox } from "./invitation.js";
import { chooseLanguage, say } from "./language.js";
import { dropFragment } from "./page.js";
import { centralEpsilon, perRoundSentence, tooCostlySentence } from "./protection.js";
import { sendReport, showReceipt } from "./receipt.js";
import { blank, outcome, problemWords } from "./screen.js";
import { MAX_EPSILON, Visit } from "./visit.js";

const HANDOVER_SECONDS = 90;

let current;

/** End the visit, and begin one at the present address. On a shared computer, `session` is all that carries over. */
function start(session = {}) {
  current?.end();
  repairAddress();
  const visit = (current = new Visit(session, { restart, nextPerson }));
  admit(visit).catch((error) => visit.fail(error));
}

/** A report that was refused is kept for a better invitation, since drawing another would cost privacy again. */
function restart() {
  const { status, session } = current;
  start(status?.state === "refused" || status?.answeredBefore ? session : undefined);
}

function nextPerson() {
  if (current.begun) dropFragment();
  restoreLanguage();
  chooseLanguage();
  start();
}

async function admit(visit) {
  if (visit.session.people) visit.clearWhenIdle(HANDOVER_SECONDS);
  await visit.open();
  const { client, status } = visit;
  const { survey } = client;
  const turnAway = (error) => visit.show(() => [outcome("pause", problemWords(error)), invitationBox(visit, error)]);
  const delivery = visit.deliver();

  if (status.state === "changed") return turnAway({ code: "survey_changed" });
  if (status.state !== "unanswered") return showReceipt(visit);
  if (survey.closed) return turnAway({ code: "survey_closed" });
  const refusal = await client.checkInvitation();
  if (refusal) return turnAway(refusal);
  if (status.answeredBefore) {
    const texts = () => [say("respondent.who"), say("respondent.who_why")];
    visit.isSomeoneElse = (await visit.ask(texts, "respondent.was_me", "respondent.someone_else")) === 1;
    if (!visit.isSomeoneElse) return delivery.then(() => carryOn(visit));
    if (visit.shared) return nextPerson();
  }
  if (visit.isUnsaved && !visit.shared) {
    const why = survey.shuffler ? "parties.no_storage" : "respondent.no_storage_rounds";
    if (survey.round) return visit.ask(() => [say("respondent.no_storage"), say(why)]);
    await visit.ask(() => [say("respondent.no_storage"), say("respondent.no_storage_why")], "respondent.anyway");
  }
  const [isProtected, isPerRound] = [survey.questions.some(({ protect }) => protect), survey.budgetPer === "round"];
  if (isProtected && isPerRound)
    await visit.ask(() => [say("respondent.per_round"), perRoundSentence(survey)], "respondent.anyway");
  const cost = centralEpsilon(survey) ?? (isPerRound ? survey.epsilon : survey.permanentEpsilon);
  if (isProtected && cost > MAX_EPSILON) {
    const texts = () => [say("respondent.too_costly"), tooCostlySentence(survey, cost, MAX_EPSILON)];
    await visit.ask(texts, "respondent.anyway");
  }
  showQuestions(visit);
}

/** The person who last answered here has come back with another link. */
async function carryOn(visit) {
  if (!(await visit.client.takeOver()))
    return visit.show(() => outcome("pause", [say("respondent.answered"), say("respondent.answered_why")]));
  const { state } = await visit.client.status();
  if (visit.ended) return;
  if (state === "refused") await sendReport(visit);
  else start(visit.session);
}

repairAddress();
const restoreLanguage = rememberLanguage();
chooseLanguage();
blank();
start();
addEventListener("online", () => current.deliver());
addEventListener("hashchange", restart);
// The Back button must not show one person's form or receipt to the next.
addEventListener("pagehide", () => current.end());
addEventListener("pageshow", (event) => event.persisted && start());
