// Follow-up questions, which are shown only after certain answers.
//
// A hidden question is randomized as `missing` and sent like any other, so a submission has the same
// form on every branch. Its report still depends on the earlier answer, which is why it must be
// protected if that is, and why its epsilon counts toward that answer.

import { categoriesOf } from "./domains/categories.js";
import { demand } from "./errors.js";

const MOST_OFFERED = 30; // Of categories that are only counted, a page lists this many. More are typed.

/** Whether no answer that can be typed is refused. A refusal on one branch would show the branch. */
function acceptsAll({ mechanism: { type, description }, bins }) {
  const { clip, truncate, alphabet, categories, other } = description;
  if (bins) return bins.clip;
  if (type === "number") return clip === true;
  if (type === "text") return truncate === true && alphabet == null;
  return Array.isArray(categories) || categories <= MOST_OFFERED || other != null;
}

export function checkBranches(questions, ask) {
  questions.forEach((question, place) => {
    for (const [name, values] of Object.entries(question.showIf)) {
      const rule = (isKept, problem) => demand(isKept, `the follow-up "${question.id}" ${problem}`);
      const parent = questions.slice(0, place).find(({ id }) => id === name);
      rule(ask === "all", 'does not go with ask = "one"');
      rule(parent?.mechanism.description.categories, "must name an earlier question with categories");
      const { description } = parent.mechanism;
      const { find } = categoriesOf(description);
      const listed = Array.isArray(values) && values.length && values.every((value) => find(value) !== undefined);
      rule(listed, "must list categories");
      rule(!Object.keys(parent.showIf).length || !values.includes(description.missing), "may follow a hidden question");
      rule(question.mechanism.description.missing != null, "needs a missing answer to be hidden as");
      rule(question.protect || !parent.protect, "would give away a protected answer");
      rule(acceptsAll(question) || !parent.protect, "must accept every answer");
    }
  });
}

/** The categories that an answer counts under. One that is not valid has none. */
function countedUnder({ mechanism, toSend }, answer) {
  const { labels, encode } = categoriesOf(mechanism.description);
  try {
    const sent = toSend(answer);
    return labels((sent instanceof Set ? [...sent] : [sent].flat()).map(encode));
  } catch {
    return [];
  }
}

/** The questions that these true answers leave visible. */
export function shownQuestions(questions, answers) {
  const shown = new Map();
  const meets = ([name, values]) =>
    shown.has(name) && countedUnder(shown.get(name), answerTo(name, answers)).some((label) => values.includes(label));
  for (const question of questions) if (Object.entries(question.showIf).every(meets)) shown.set(question.id, question);
  return [...shown.values()];
}

export const answerTo = (id, answers) => (Object.hasOwn(answers, id) ? answers[id] : null);

/** A question, and all that depend on its answer, directly or through others. */
export function withFollowUps(question, questions) {
  const found = [question];
  for (const later of questions) if (found.some(({ id }) => Object.hasOwn(later.showIf, id))) found.push(later);
  return found;
}
