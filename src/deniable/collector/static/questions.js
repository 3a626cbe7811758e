// The questions' cards in the form, and each question's part of the receipt.

import { textOf } from "./labels.js";
import { say, writtenIn } from "./language.js";
import { typable, unmistakable } from "./numerals.js";
import { howItWorks } from "./odds.js";
import { fill, html, notice } from "./page.js";
import { typeOf } from "./question-types.js";
import { tableNote } from "./tables.js";

const FIELDS = "input, textarea";

/**
 * A card for each of the client's questions. What is entered is kept only in `drafts`, by the card's id.
 *
 * `check()` marks the problems, takes the person to the first, and says whether all is well.
 * `answers()` is for `client.submit`. Both pass over the follow-ups that are hidden.
 */
export function questionList(client, drafts) {
  const { questions, units } = client;
  const firstProtected = questions.find((question) => question.protect);
  const fields = questions.map((question, place) => {
    const id = `question-${place}`;
    const parents = questions.filter((earlier) => Object.hasOwn(question.showIf, earlier.id));
    const tables = units.filter(({ members }) => members?.includes(question));
    const explained = question === firstProtected;
    return questionCard(question, (drafts[id] ??= {}), id, { parents, tables, explained });
  });
  const answersIn = (some) => Object.fromEntries(some.map(({ question, answer }) => [question.id, answer()]));
  const visible = () => fields.filter(({ card }) => !card.hidden);
  function branch() {
    const shown = client.shown(answersIn(fields));
    for (const { question, card } of fields) card.hidden = !shown.some(({ id }) => id === question.id);
  }
  function check() {
    const [faulty] = visible().filter((field) => !field.check());
    if (faulty) goToProblem(faulty.card);
    return !faulty;
  }
  for (const { card } of fields) for (const event of ["input", "change"]) card.addEventListener(event, branch);
  branch();
  return { cards: fields.map(({ card }) => card), check, answers: () => answersIn(visible()) };
}

/** The question's top comes into view, unless that would leave the problem below a small screen. */
function goToProblem(card) {
  card.querySelector(FIELDS).focus({ preventScroll: true });
  card.scrollIntoView({ block: "start" });
  card.querySelector(".problem").scrollIntoView({ block: "nearest" });
}

/** For typing that is not one number, and so must not pass for a skipped question. */
function howToWrite([smaller, larger]) {
  if (larger === undefined) return say("form.not_a_number", { example: typable(7.5) });
  return say("form.two_meanings", { smaller: unmistakable(smaller), larger: unmistakable(larger) });
}

function followUpNote(parents) {
  const sentences = parents.map((parent) => say("form.follows", { question: textOf(parent) }));
  return paragraph([...sentences, parents.some(({ protect }) => protect) && say("form.counts_together")]);
}

function paragraph(sentences) {
  const said = sentences.filter(Boolean);
  return said.length && html("p.muted.small", said.flatMap((sentence) => [" ", sentence]).slice(1));
}

function questionCard(question, draft, id, { parents, tables, explained }) {
  const type = typeOf(question);
  const [input, ...hints] = type.control(question, draft, id);
  const line = html("p.problem", { id: `${id}-problem` });
  const recheck = () => draft.faulty && check();
  const card = html(
    question.protect ? "section.card.question" : "section.card.question.exposed",
    { id, oninput: recheck, onchange: recheck },
    html(
      "fieldset",
      { "aria-describedby": `${id}-hint ${id}-problem` },
      html("legend", { id: `${id}-text` }, writtenIn(question, "text"), textOf(question)),
      html(
        "div.hints",
        { id: `${id}-hint` },
        paragraph(hints),
        followUpNote(parents),
        paragraph([tableNote(tables, question)]),
        !question.protect && notice(say("form.exposed")),
      ),
      line,
      input,
    ),
    question.protect && howItWorks(question, tables, explained),
  );
  const answer = () => type.answer(question, draft);
  function problem() {
    if (draft.unclear) return howToWrite(draft.unclear);
    try {
      question.toSend(answer());
    } catch {
      return type.advice(question, answer());
    }
  }
  function check() {
    draft.faulty = !markProblem(card, line, problem());
    return !draft.faulty;
  }
  recheck();
  return { question, card, answer, check };
}

/** Show or clear a card's problem. Gives true if there is none. */
export function markProblem(card, line, text) {
  fill(line, text);
  line.translate = false; // It can quote what was typed.
  card.classList.toggle("invalid", Boolean(text));
  for (const input of card.querySelectorAll(FIELDS)) input.setAttribute("aria-invalid", Boolean(text));
  return !text;
}

/** One question's part of "What was sent". */
export function sentReport(question, report) {
  const { texts, note } = typeOf(question).sent(question, () => question.mechanism.decode(report));
  const remark = question.protect ? note : say("form.as_answered");
  return html(
    "div.sent-report",
    html("h3", writtenIn(question, "text"), textOf(question)),
    html(
      "ul.chips",
      texts.map((text) => html("li", html("bdi", text))),
    ),
    remark && html("p.muted.small", remark),
  );
}
