// All that differs between types of question on the respondent's page. Each type gives:
//   control(description, draft, id)   its input, then the sentences that say what the input takes
//   answer(draft, description)        the answer in a draft
//   odds(description)                 a sentence on the coins, then two cases with their chances
//   sent(mechanism, report)           the report as short texts, and perhaps a note on them

import { choices, MOST_LISTED, typed } from "./inputs.js";
import { figure, labelText, number, say } from "./language.js";

const MOST_DECODED = 2000;

const rate = (fraction) =>
  fraction
    .split("/")
    .map(Number)
    .reduce((top, bottom) => top / bottom);
const categoryCount = ({ categories }) => categories.length ?? categories;
const labelsOf = ({ categories }) => (Array.isArray(categories) ? categories : [...Array(categories).keys()]);
const asGiven = (draft) => draft.answer;

/** Whether a report is one category, and not a set of them. */
const sendsOne = ({ mechanism, size }) =>
  mechanism === "randomized-response" || mechanism === "unprotected" || (mechanism === "subset" && size === 1);

const skippedAs = ({ missing }) => missing != null && say("form.skipped_as", { label: labelText(missing) });
const optional = ({ missing }) => missing != null && say("form.optional");

/** Between two categories, p and q are the chances of sending `yes`. */
function categoryOdds(description, usualYes) {
  const [p, q] = [description.p, description.q].map(rate);
  const cases = [
    [say("form.if_yours"), p],
    [say("form.if_not_yours"), q],
  ];
  if (!sendsOne(description)) return [say("form.how_set"), ...cases];
  if (categoryCount(description) > 2) return [say("form.how_one"), ...cases];
  const labels = labelsOf(description);
  const yes = description.yes ?? usualYes ?? labels[0];
  const no = labels.find((label) => label !== yes);
  const given = (label) => say("form.if_answer", { label: labelText(label) });
  return [say("form.how_yes_no", { yes: labelText(yes) }), [given(yes), p], [given(no), q]];
}

const category = {
  control(description, draft, id) {
    const { categories } = description;
    if (Array.isArray(categories) || categories <= MOST_LISTED) {
      return [choices(labelsOf(description), description, draft, id), skippedAs(description)];
    }
    return [
      typed({ type: "number", min: 0, max: categories - 1 }, draft, id, Number),
      say("form.whole_between", { low: 0, high: number(categories - 1) }),
      skippedAs(description),
    ];
  },
  answer: asGiven,
  odds: categoryOdds,
  sent({ description, decode }, report) {
    if (sendsOne(description)) return { texts: decode(report).map(labelText) };
    const k = categoryCount(description);
    const labels = k <= MOST_DECODED && decode(report);
    const note = say("form.a_set");
    if (!labels || labels.length > MOST_LISTED)
      return { note, texts: [say("form.large_set", { count: number(k) })] };
    return { note, texts: labels.length ? labels.map(labelText) : [say("form.empty_set")] };
  },
};

const yesNo = {
  ...category,
  control(description, draft, id) {
    const labels = [true, false, ...description.categories.filter((label) => typeof label !== "boolean")];
    return [choices(labels, description, draft, id, { layout: "div.options.pair" }), skippedAs(description)];
  },
  odds: (description) => categoryOdds(description, true),
};

const ticks = {
  control: (description, draft, id) => [
    choices(labelsOf(description), description, draft, id, { several: true }),
    say("form.tick_all"),
    skippedAs(description),
  ],
  // Ticking nothing is an answer, unless the question counts skips.
  answer: (draft, { missing }) => (draft.answer?.length ? draft.answer : missing == null ? [] : undefined),
  odds: (description) => [
    say("form.how_ticks", { asked: description.asked, count: number(categoryCount(description)) }),
    [say("form.if_ticked"), rate(description.p)],
    [say("form.if_not_yours"), rate(description.q)],
  ],
  sent: ({ decode }, report) => ({
    texts: decode(report).map(([label, ticked]) =>
      say(ticked ? "form.ticked" : "form.not_ticked", { label: labelText(label) }),
    ),
  }),
};

const amount = {
  control(description, draft, id) {
    const { low, high, clip, missing_apart: apart } = description;
    return [
      typed({ type: "number", step: "any", min: low, max: high }, draft, id, Number),
      say("form.between", { low: figure(Number(low)), high: figure(Number(high)) }),
      clip && say("form.clipped"),
      apart ? optional(description) : skippedAs(description),
    ];
  },
  answer: asGiven,
  odds: ({ p, window, scores, missing_apart: apart }) => [
    say("form.how_number"),
    [say("form.if_near"), rate(p) / window],
    [say("form.if_not_yours"), (1 - rate(p)) / (scores.length - (apart ? 0 : window))],
  ],
  sent({ description, decode }, report) {
    const count = description.scores.length + Boolean(description.missing_apart);
    return { texts: [say("form.point", { place: decode(report)[0] + 1, count })] };
  },
};

const text = {
  control(description, draft, id) {
    const { max_length: bytes, truncate, alphabet } = description;
    return [
      typed({ type: "text", dir: "auto" }, draft, id, String),
      say("form.up_to", { bytes, wide: Math.floor(bytes / 3) }),
      truncate && say("form.truncated"),
      optional(description),
      alphabet?.length <= 120 && say("form.alphabet", { characters: alphabet.replace(" ", "␣") }),
    ];
  },
  answer: asGiven,
  odds: ({ p, size, prime }) => [
    say("form.how_text"),
    [say("form.if_matches"), rate(p)],
    [say("form.if_not_yours"), (size - rate(p)) / (prime - 1)],
  ],
  sent: ({ decode }, report) => ({ texts: [say("form.code", { code: decode(report).join("-") })] }),
};

const TYPES = { "yes-no": yesNo, category, multi: ticks, number: amount, text };

export const typeOf = (mechanism) => TYPES[mechanism.type];
