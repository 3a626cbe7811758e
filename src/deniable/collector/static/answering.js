// The screen with the questions: what the survey is, how it protects, consent, and then the form.

import { say } from "./language.js";
import { fill, html, notice } from "./page.js";
import { partiesCard, quoted } from "./parties.js";
import { costCard, promiseCard } from "./protection.js";
import { questionList } from "./questions.js";
import { sendReport } from "./receipt.js";
import { button, problemWords } from "./screen.js";

const IDLE_SECONDS = 180;

export function showQuestions(visit) {
  const { client, status, shared } = visit;
  function oninput() {
    if (visit.begun) return;
    visit.begun = true;
    visit.clearWhenIdle(IDLE_SECONDS);
  }
  visit.show(() => {
    const questions = form(visit);
    const [intro, cost] = [quoted("p.intro", client.survey, "intro"), costCard(client, status, shared)];
    return [
      client.survey.shuffler ? [partiesCard(client), cost, intro] : [intro, promiseCard(client, shared), cost],
      shared && html("p.muted.small", say("respondent.shared")),
      html("div.stack", { oninput }, client.survey.consent && consentCard(visit, questions), questions),
    ];
  });
}

/** The questions stay hidden until the box is ticked. */
function consentCard(visit, questions) {
  questions.hidden = !visit.consented;
  function onchange({ target }) {
    visit.consented = target.checked;
    questions.hidden = !visit.consented;
  }
  const box = { type: "checkbox", autocomplete: "off", "aria-describedby": "consent-first" };
  return html(
    "section.card",
    { id: "consent" },
    html("h2", say("respondent.consent")),
    quoted("p", visit.client.survey, "consent"),
    html("label.option", html("input", box, { checked: visit.consented, onchange }), say("respondent.agree")),
    html("p.muted.small", { id: "consent-first" }, say("respondent.consent_first")),
  );
}

function form(visit) {
  const { client, drafts } = visit;
  const { cards, check, answers } = questionList(client, drafts);
  const failure = html("div.stack", { role: "alert" });
  const label = say(client.questions.some(({ protect }) => protect) ? "respondent.send" : "respondent.send_exposed");
  const send = html("button.primary", { id: "send" }, label);

  async function attempt(limits) {
    if (send.disabled || !check()) return;
    Object.assign(send, { disabled: true, textContent: say("respondent.sending") });
    try {
      const given = answers();
      const { answeredBefore } = await client.status(); // Another tab may have sent with another invitation.
      if (visit.ended) return;
      if (answeredBefore && !visit.isSomeoneElse) visit.restart();
      else await sendReport(visit, given, limits);
    } catch (error) {
      const pastLimit = () => attempt({ lifetimeBudget: Infinity });
      const overrule = error.code === "budget_spent" && button("button", say("respondent.raise_limit"), pastLimit);
      fill(failure, notice(problemWords(error).join(" — "), "p.notice.danger"), overrule);
      Object.assign(send, { disabled: false, textContent: label });
      failure.scrollIntoView({ block: "nearest" });
    }
  }
  function onsubmit(event) {
    event.preventDefault();
    attempt();
  }
  // There is no second try, so Enter in a field must not send a form that is half filled in.
  const onkeydown = (event) => void (event.key === "Enter" && event.target.matches("input") && event.preventDefault());
  const once = say(client.survey.round ? "respondent.once_per_round" : "respondent.once");
  return html(
    "form.stack",
    { autocomplete: "off", novalidate: true, onsubmit, onkeydown },
    cards,
    html("div.send", failure, send, html("p.muted.small", once)),
  );
}
