// The inputs that take an answer: a list of choices, a scale, and fields to type in.
//
// An answer lives only in its `draft`. Nothing here may let the browser keep it or pass it on,
// hence no autofill, no spelling service and no translation of what depends on it.

import { namesIn } from "./labels.js";
import { number, say } from "./language.js";
import { meanings, typable, unmistakable } from "./numerals.js";
import { fill, html } from "./page.js";
import { finder } from "./search.js";

export const MOST_LISTED = 30;
const LISTED_BEFORE_SEARCH = 6;
const MOST_ON_ONE_LINE = 80;
// About how many letters fit across a card.
const ACROSS = { phone: 36, desktop: 72 };
const PRIVATE = {
  autocomplete: "off",
  autocorrect: "off",
  autocapitalize: "off",
  spellcheck: "false",
  writingsuggestions: "false",
};

const chosenIn = (draft) => [draft.answer ?? []].flat();

/** In a draft, the box for ticking nothing. It is no category. */
export const NONE = Symbol();

/** Radio buttons, or with `several` tick boxes, among which `missing` and `NONE` stand alone. */
export function choices(question, categories, draft, id, { several, layout } = {}) {
  const { other, missing } = question.mechanism.description;
  const isCatchAll = (category) => category === other || category === missing;
  // A follow-up's `missing`, added to its list, is named for those who are not asked.
  const isAdded = typeof missing === "string" && missing === categories.at(-1) && missing !== other;
  const isSkip = (category) => category === missing && isAdded && Object.keys(question.showIf).length;
  const declared = namesIn(question);
  const nameOf = (category) =>
    category === NONE ? say("form.none") : isSkip(category) ? say("form.skip") : declared(category);
  // Where no ticks count as `missing`, "none" needs a box, unless the survey has its own.
  const saysNone = (category) => nameOf(category).toLowerCase() === nameOf(NONE).toLowerCase();
  const needsNone = several && !categories.some(saysNone);
  const withNone = (list) => list.flatMap((one) => (needsNone && one === missing ? [NONE, one] : [one]));
  const standsAlone = (category) => category === missing || category === NONE;
  const categoryOf = new WeakMap();
  function onchange({ target }) {
    const category = categoryOf.get(target);
    if (!several) return void (draft.answer = category);
    const rest = chosenIn(draft).filter((one) => one !== category && !standsAlone(one) && !standsAlone(category));
    draft.answer = target.checked ? [...rest, category] : rest;
    for (const box of target.closest(".options").querySelectorAll("input"))
      box.checked = draft.answer.includes(categoryOf.get(box));
  }
  function option(category) {
    const [type, checked] = [several ? "checkbox" : "radio", chosenIn(draft).includes(category)];
    const input = html("input", { type, name: id, checked, autocomplete: "off", onchange });
    categoryOf.set(input, category);
    return html("label.option", input, html("bdi", nameOf(category)));
  }
  if (categories.length > MOST_LISTED) {
    const catchAlls = withNone(categories.filter(isCatchAll));
    return searched(finder(categories, nameOf), option, () => [...chosenIn(draft), ...catchAlls], id);
  }
  if (question.ordered && !several && !layout) {
    // A catch-all between two steps is a step too.
    const isStep = categories.map((category) => !isCatchAll(category));
    const steps = categories.slice(isStep.indexOf(true), isStep.lastIndexOf(true) + 1);
    const apart = categories.filter((category) => !steps.includes(category));
    return [html(scaleFor(steps.map(nameOf)), steps.map(option)), html("div.options", apart.map(option))];
  }
  const long = categories.some((category) => nameOf(category).length > 28);
  return html(layout ?? (long ? "div.options.long" : "div.options"), withNone(categories).map(option));
}

/** A scale has steps of equal size: in a row where no word would break, and otherwise in a column. */
function scaleFor(names) {
  const width = (word) => word.replace(/[\u2e80-\ud7ff]/g, "ww").replace(/\p{Cf}|\p{Mn}/gu, "").length;
  const step = Math.max(2, ...names.flatMap((name) => name.split(" ")).map(width)) + 1;
  const fitting = Object.keys(ACROSS).filter((screen) => step * names.length <= ACROSS[screen]);
  return ["div.scale", ...fitting.map((screen) => `across-${screen}`)].join(".");
}

/** A search box over a list that is too long to read. What `always()` gives stays listed. */
function searched(find, option, always, id) {
  const list = html("div.options", { translate: "no" });
  const count = html("p.muted.small", { role: "status", translate: "no" });
  const more = html("button", { type: "button", onclick: showMore }, say("form.more"));
  let found, shown;
  function draw(most) {
    shown = Math.min(most, found.length);
    fill(list, [...new Set([...found.slice(0, shown), ...always()])].map(option));
    more.hidden = shown === found.length;
    const listed = more.hidden ? "form.all_matches" : "form.some_matches";
    fill(count, say(shown ? listed : "form.no_matches", { shown: number(shown), count: number(found.length) }));
  }
  function search(query) {
    found = find(query);
    draw(query.trim() ? MOST_LISTED : LISTED_BEFORE_SEARCH);
  }
  function showMore() {
    const firstNew = shown;
    draw(shown * 4);
    list.querySelectorAll("input")[firstNew].focus();
  }
  search("");
  const hint = say("form.search", { count: number(found.length) });
  const labelled = { placeholder: hint, "aria-label": hint, "aria-describedby": `${id}-problem` };
  const oninput = ({ target }) => search(target.value);
  return [html("input", { type: "search", ...PRIVATE, ...labelled, oninput }), count, list, more];
}

/** `read` takes what is typed, unless that is blank. */
function field(tag, attributes, draft, id, read) {
  function oninput({ target }) {
    draft.typed = target.value;
    read(target.value.trim() || undefined);
  }
  const labelled = { "aria-labelledby": `${id}-text`, "aria-describedby": `${id}-hint ${id}-problem` };
  return Object.assign(html(tag, attributes, PRIVATE, labelled, { oninput }), { value: draft.typed ?? "" });
}

/** An answer is one line, however many it is typed on. */
export function textField(draft, id, bytes) {
  const [tag, shape] = bytes > MOST_ON_ONE_LINE ? ["textarea", { rows: 4 }] : ["input", { type: "text" }];
  return field(tag, { ...shape, dir: "auto" }, draft, id, (text) => (draft.answer = text?.replace(/\n+/g, " ")));
}

/**
 * A text field, since one of type "number" drops the marks that it does not expect and turns with
 * the wheel. What cannot be read as one number leaves its possible meanings in `draft.unclear`.
 */
export function numberField(draft, id, { negative } = {}) {
  // A number keeps the meaning that it had when it was typed, if the page's language changes.
  if (draft.answer !== undefined && String(meanings(draft.typed)) !== String(draft.answer))
    draft.typed = unmistakable(draft.answer);
  const echo = html("span.muted.small", { role: "status", translate: "no" });
  function showReading() {
    const isPlain = draft.answer === undefined || draft.typed.trim() === typable(draft.answer);
    fill(echo, !isPlain && say("form.read_as", { reading: typable(draft.answer) }));
  }
  function read(text) {
    const found = text && meanings(text);
    [draft.answer, draft.unclear] = found?.length === 1 ? found : [undefined, found];
    showReading();
  }
  showReading();
  // A phone's decimal keypad has no minus sign.
  const attributes = { type: "text", inputmode: negative ? "text" : "decimal", dir: "ltr" };
  return html("div.row.number", field("input", attributes, draft, id, read), echo);
}
