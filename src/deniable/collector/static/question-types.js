// All that differs between types of question on the respondent's page. Each type gives:
//   control(question, draft, id)   its input, then the sentences that say what the input takes
//   answer(question, draft)        the answer in a draft
//   advice(question, answer)       what to change in an answer that the question refuses
//   odds(question)                 a sentence on the coins, then two cases with their chances
//   sent(question, decode)         the report as short texts, and perhaps a note on them

import { choices, MOST_LISTED, NONE, numberField, textField } from "./inputs.js";
import { categoriesOf, namesIn } from "./labels.js";
import { labelText, number, say, sayCount } from "./language.js";
import { leaning } from "./leaning.js";
import { amount } from "./numerals.js";

const MOST_DECODED = 2000;

export const rate = (fraction) =>
  fraction
    .split("/")
    .map(Number)
    .reduce((top, bottom) => top / bottom);
const described = (question) => question.mechanism.description;
const categoryCount = (question) => described(question).categories.length ?? described(question).categories;
const missingName = (question) => namesIn(question)(described(question).missing);
const asGiven = (_, draft) => draft.answer;

/** Whether a report is one category, and not a set of them. */
export const sendsOne = ({ mechanism, size }) =>
  mechanism === "randomized-response" || mechanism === "unprotected" || (mechanism === "subset" && size === 1);

const maySkip = (question) => described(question).missing != null;
const optional = (question) => maySkip(question) && say("form.optional");
const skippedAs = (question, label = missingName(question)) => maySkip(question) && say("form.skipped_as", { label });
const namesOrNone = (question, categories) =>
  categories.length ? categories.map(namesIn(question)) : [say("form.empty_set")];

/** Between two categories, p and q are the chances of sending `yes`. */
function categoryOdds(question, usualYes) {
  const description = described(question);
  const [p, q] = [description.p, description.q].map(rate);
  const cases = [
    [say("form.if_yours"), p],
    [say("form.if_not_yours"), q],
  ];
  if (!sendsOne(description)) return [say(question.bins ? "form.how_bin_set" : "form.how_set"), ...cases];
  if (question.bins) return [say("form.how_bin"), ...cases];
  if (categoryCount(question) > 2) return [say("form.how_one"), ...cases];
  const [categories, nameOf] = [categoriesOf(description), namesIn(question)];
  const yes = description.yes ?? usualYes ?? categories[0];
  const no = categories.find((category) => category !== yes);
  const given = (category) => say("form.if_answer", { label: nameOf(category) });
  return [say("form.how_yes_no", { yes: nameOf(yes) }), [given(yes), p], [given(no), q]];
}

const category = {
  control: (question, draft, id) => [
    choices(question, categoriesOf(described(question)), draft, id),
    skippedAs(question),
  ],
  answer: asGiven,
  advice: (question) => say(categoryCount(question) > MOST_LISTED ? "form.choose_found" : "form.choose"),
  odds: categoryOdds,
  sent(question, decode) {
    if (sendsOne(described(question))) return { texts: decode().map(namesIn(question)) };
    const k = categoryCount(question);
    const set = k <= MOST_DECODED && decode();
    const texts = set && set.length <= MOST_LISTED ? namesOrNone(question, set) : [sayCount("form.large_set", k)];
    return { texts, note: say("form.a_set") };
  },
};

const yesNo = {
  ...category,
  control(question, draft, id) {
    const others = described(question).categories.filter((one) => typeof one !== "boolean");
    const layout = "div.options.pair";
    return [choices(question, [true, false, ...others], draft, id, { layout }), skippedAs(question)];
  },
  odds: (question) => categoryOdds(question, true),
};

const codeRange = (question) => ({ low: amount(0), high: amount(categoryCount(question) - 1) });

/** Too many categories to list, which are only numbered. */
const code = {
  ...category,
  control: (question, draft, id) => [
    numberField(draft, id),
    say("form.whole_between", codeRange(question)),
    skippedAs(question),
  ],
  advice: (question) => say("form.type_whole", codeRange(question)),
};

const ticks = {
  control: (question, draft, id) => [
    choices(question, categoriesOf(described(question)), draft, id, { several: true }),
    say("form.tick_all"),
    skippedAs(question),
  ],
  // Ticking nothing is an answer, unless the question counts skips. So no answer needs advice.
  answer: (question, { answer = [] }) =>
    !answer.length && maySkip(question) ? undefined : answer.filter((one) => one !== NONE),
  odds: (question) => [
    sayCount("form.how_ticks", categoryCount(question), { asked: number(described(question).asked) }),
    [say("form.if_ticked"), rate(described(question).p)],
    [say("form.if_not_ticked"), rate(described(question).q)],
  ],
  sent(question, decode) {
    if (!question.protect) return { texts: namesOrNone(question, decode()) };
    const nameOf = namesIn(question);
    const told = ([one, ticked]) => say(ticked ? "form.ticked" : "form.not_ticked", { label: nameOf(one) });
    return { texts: decode().map(told) };
  },
};

/** What a number question takes, whether it is sent as a number or as its bin. */
function rangeOf(question) {
  const { low, high, clip } = question.bins ?? described(question);
  const edges = question.bins?.edges ?? [low, high];
  return { low: amount(edges[0]), high: amount(edges.at(-1)), clip, negative: edges[0] < 0 };
}

const quantity = {
  control(question, draft, id) {
    const range = rangeOf(question);
    const { missing, missing_apart: apart } = described(question);
    return [
      numberField(draft, id, range),
      say("form.between", range),
      range.clip && say("form.clipped"),
      question.bins && say("form.binned"),
      apart || question.bins ? optional(question) : skippedAs(question, amount(missing)),
    ];
  },
  answer: asGiven,
  advice: (question) => say("form.type_number", rangeOf(question)),
  odds(question) {
    const { p, window, scores, missing_apart: apart } = described(question);
    return [
      say("form.how_number"),
      [say("form.if_near"), rate(p) / window],
      [say("form.if_far"), (1 - rate(p)) / (scores.length - (apart ? 0 : window))],
    ];
  },
  sent(question, decode) {
    const [value] = [decode()].flat();
    if (!question.protect) return { texts: [typeof value === "number" ? amount(value) : missingName(question)] };
    const note = say("form.a_signal");
    if (value === described(question).scores.length)
      return { note, texts: [say("form.leans_missing", { label: missingName(question) })] };
    const [low, high] = leaning(described(question), value).map(amount);
    return { note, texts: [say("form.leans", { low, high })] };
  },
};

const binned = { ...quantity, odds: category.odds, sent: category.sent };

const visible = (characters) => characters.replace(" ", "␣");

const text = {
  control(question, draft, id) {
    const { max_length: bytes, truncate, alphabet } = described(question);
    return [
      textField(draft, id, bytes),
      say("form.up_to", { bytes: number(bytes), wide: number(Math.floor(bytes / 3)) }),
      truncate && say("form.truncated"),
      optional(question),
      alphabet?.length <= 120 && say("form.alphabet", { characters: visible(alphabet) }),
    ];
  },
  answer: asGiven,
  advice(question, answer) {
    if (answer === undefined) return say("form.type_text");
    const { max_length: bytes, alphabet } = described(question);
    const given = answer.normalize("NFC");
    const isRefused = (character) => /\p{Surrogate}/u.test(character) || (alphabet && !alphabet.includes(character));
    const strangers = [...new Set(given)].filter(isRefused);
    if (strangers.length) return say("form.remove", { characters: strangers.map(visible).map(labelText).join(" ") });
    const { read } = new TextEncoder().encodeInto(given, new Uint8Array(bytes));
    return sayCount("form.shorten", [...given.slice(read)].length);
  },
  odds(question) {
    const { p, size, prime } = described(question);
    return [
      say("form.how_text"),
      [say("form.if_matches"), rate(p)],
      [say("form.if_no_match"), (size - rate(p)) / (prime - 1)],
    ];
  },
  sent(question, decode) {
    if (question.protect) return { texts: [say("form.code", { code: decode().join("-") })] };
    return { texts: [decode() === described(question).missing ? missingName(question) : labelText(decode())] };
  },
};

const TYPES = { "yes-no": yesNo, category, multi: ticks, number: quantity, text };

export function typeOf(question) {
  if (question.bins) return binned;
  const { type, description } = question.mechanism;
  const isNumbered = Number.isInteger(description.categories) && !question.labels.length;
  return type === "category" && isNumbered && description.categories > MOST_LISTED ? code : TYPES[type];
}
