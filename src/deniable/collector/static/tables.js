// What the respondent's page says about joint tables, which it calls combinations of answers.

import { MOST_LISTED } from "./inputs.js";
import { categoriesOf, namesIn, textOf } from "./labels.js";
import { language, number, say, sayCount, writtenIn } from "./language.js";
import { html } from "./page.js";
import { rate, sendsOne } from "./question-types.js";
import { localeOf } from "./tags.js";

/** The table's other questions, by their wording. */
function partners({ members }, question) {
  const others = members.filter((member) => member !== question);
  const texts = others.map((member) => say("form.quoted", { question: textOf(member) }));
  return new Intl.ListFormat(localeOf(language)).format(texts);
}

/** For the card of a question that these tables hold. */
export function tableNote(tables, question) {
  if (tables.length > 1) return sayCount("form.sent_with_several", tables.length);
  return tables.length && say("form.sent_with", { questions: partners(tables[0], question) });
}

/** As a question type's `odds`. */
export function tableOdds(table, question) {
  const { description } = table.mechanism;
  const sentence = sendsOne(description) ? "form.how_table" : "form.how_table_set";
  return [
    sayCount(sentence, description.categories, { questions: partners(table, question) }),
    [say("form.if_yours"), rate(description.p)],
    [say("form.if_not_yours"), rate(description.q)],
  ];
}

/** The name of one member's category in a cell. The last member runs fastest. */
function nameInCell({ members }, member, cell) {
  const categories = ({ mechanism }) => categoriesOf(mechanism.description);
  const stride = members.slice(members.indexOf(member) + 1).reduce((size, later) => size * categories(later).length, 1);
  const own = categories(member);
  return namesIn(member)(own[Math.floor(cell / stride) % own.length]);
}

const dotted = (parts) => parts.flatMap((part) => [" · ", part]).slice(1);

/** A table's part of "What was sent", with its members in the order of `questions`. */
export function sentTable(table, report, questions) {
  const members = questions.filter((question) => table.members.includes(question));
  const cells = table.mechanism.decode(report);
  const chip = (cell) => html("li", dotted(members.map((member) => html("bdi", nameInCell(table, member, cell)))));
  const note = cells.length > 1 ? "form.some_combinations" : "form.a_combination";
  return html(
    "div.sent-report",
    html("h3", dotted(members.map((member) => html("bdi", writtenIn(member, "text"), textOf(member))))),
    cells.length <= MOST_LISTED && html("ul.chips", cells.map(chip)),
    html("p.muted.small", sayCount(note, table.mechanism.description.categories, { size: number(cells.length) })),
  );
}
