// Joint tables, which send several answers as one.
//
// A table is a question whose categories are the combinations of its members' categories. Its law's
// ratio bounds a change of all those answers at once. A member sends nothing of its own.

import { fromDict } from "./descriptions.js";
import { categoriesOf } from "./domains/categories.js";
import { checkVersion, demand, fail, whole } from "./errors.js";

export const IN_TABLES = "in-tables";
const TABLE_LAWS = ["randomized-response", "subset"];

/** What a table's member has in place of a mechanism. */
export function memberFrom(given) {
  const description = structuredClone(given);
  checkVersion(description, "mechanism description", 2);
  demand(description.version === 2, "a table's member has format version 2");
  const domain = categoriesOf(description);
  return Object.freeze({
    type: domain.type,
    description,
    domain,
    check: (answer) => void domain.encode(answer),
    randomize: () => fail("invalid_option", "This question is sent only within tables. Answer it with a Client."),
  });
}

export const isMember = ({ mechanism }) => mechanism.description.mechanism === IN_TABLES;

/** By code point, as Python sorts. `<` goes by UTF-16, which puts U+10000 before U+E000. */
function precedes(one, other) {
  const [left, right] = [one, other].map((text) => Array.from(text, (character) => character.codePointAt(0)));
  const place = right.findIndex((point, at) => point !== left[at]);
  return place >= 0 && (left[place] ?? -1) < right[place];
}

function readTable(entry, able) {
  const names = entry?.questions;
  whole(Array.isArray(names) && names.length, "the number of a table's questions", 2, 4);
  const members = names.map((name) => able.get(name));
  demand(members.every(Boolean), "a table names a question that is not sent in tables");
  const id = names.join("+");
  const isSorted = names.slice(1).every((name, place) => precedes(names[place], name));
  demand(isSorted, `the questions of "${id}" must differ, and be sorted`);
  const cells = members.reduce((count, { mechanism }) => count * mechanism.domain.k, 1);
  whole(cells, `the number of cells of "${id}"`, 4, 10_000);
  const { mechanism: law, categories, missing, other } = entry.mechanism ?? {};
  const fits = TABLE_LAWS.includes(law) && categories === cells && missing == null && other == null;
  demand(fits, `the mechanism of "${id}" does not fit its questions`);
  return { id, protect: true, members, mechanism: fromDict(entry.mechanism) };
}

/** A table's id comes from its members, and is never read. */
export function readTables(entries, questions) {
  whole(Array.isArray(entries) && entries.length, "the number of tables", 0, 1000);
  const able = new Map(questions.filter(isMember).map((question) => [question.id, question]));
  const tables = entries.map((entry) => readTable(entry, able));
  const ids = new Set([...questions, ...tables].map(({ id }) => id));
  demand(ids.size === questions.length + tables.length, "a table has the id of a question or of another table");
  const held = new Set(tables.flatMap(({ members }) => members));
  demand(held.size === able.size, "a question has no mechanism, and is in no table");
  return tables;
}

/** Whether a unit's report depends on the answer to this question. */
export const holds = (unit, question) => unit === question || Boolean(unit.members?.includes(question));

/** The table's answer, from a Map with each question's. The last member runs fastest. */
export function cellOf({ members }, answers) {
  let cell = 0;
  for (const member of members) {
    const { k, encode } = member.mechanism.domain;
    cell = cell * k + encode(answers.get(member));
  }
  return cell;
}
