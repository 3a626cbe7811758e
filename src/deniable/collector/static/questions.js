// A question's card in the form, and its part of the receipt.

import { say } from "./language.js";
import { html, notice } from "./page.js";
import { howItWorks } from "./odds.js";
import { typeOf } from "./question-types.js";

export const answerIn = (draft, mechanism) => typeOf(mechanism).answer(draft, mechanism.description);

/** A card for one question. `check()` marks it if its answer will not do, and says whether it will. */
export function questionCard(question, draft, id, explained) {
  const { mechanism } = question;
  const [input, ...hints] = typeOf(mechanism).control(mechanism.description, draft, id);
  const problem = html("p.problem", { id: `${id}-problem` });
  const recheck = () => draft.faulty && check();
  const card = html(
    question.protect ? "section.card" : "section.card.exposed",
    { id, oninput: recheck, onchange: recheck },
    html(
      "fieldset",
      { "aria-describedby": `${id}-hint ${id}-problem` },
      html("legend", { id: `${id}-text`, dir: "auto" }, question.text || question.id),
      html(
        "div.hints",
        { id: `${id}-hint` },
        hints.some(Boolean) && html("p.muted.small", hints.filter(Boolean).join(" ")),
        !question.protect && notice(say("form.exposed")),
      ),
      input,
      problem,
    ),
    question.protect && howItWorks(question, explained),
  );
  function check() {
    const answer = answerIn(draft, mechanism);
    try {
      mechanism.check(answer);
      draft.faulty = false;
    } catch {
      draft.faulty = true;
    }
    return markProblem(
      card,
      problem,
      draft.faulty && (answer === undefined ? say("form.required") : say("form.unfit")),
    );
  }
  recheck();
  return { card, check };
}

/** Show or clear a card's problem. Gives true if there is none. */
export function markProblem(card, line, text) {
  line.textContent = text || "";
  card.classList.toggle("invalid", Boolean(text));
  for (const input of card.querySelectorAll("input")) input.setAttribute("aria-invalid", Boolean(text));
  return !text;
}

/** One question's part of "What was sent". */
export function sentReport(question, report) {
  const { texts, note } = typeOf(question.mechanism).sent(question.mechanism, report);
  const remark = question.protect ? note : say("form.as_answered");
  return html(
    "div.sent-report",
    html("h3", { dir: "auto" }, question.text || question.id),
    html(
      "ul.chips",
      texts.map((text) => html("li", html("bdi", text))),
    ),
    remark && html("p.muted.small", remark),
  );
}
