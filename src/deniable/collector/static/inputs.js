// The inputs that take an answer: a list of choices, and a field to type in.
//
// An answer lives only in `draft.answer`. Nothing here may let the browser keep it or pass it on,
// hence no autofill, no spelling service and no translation of what a search shows.

import { labelText, number, say } from "./language.js";
import { fill, html } from "./page.js";

export const MOST_LISTED = 30;
const MOST_MATCHES = 8;
const PRIVATE = {
  autocomplete: "off",
  autocorrect: "off",
  autocapitalize: "off",
  spellcheck: "false",
  writingsuggestions: "false",
};

/** Search ignores case, width, accents, and the difference between the two kana. */
const fold = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[ァ-ヶ]/g, (kana) => String.fromCharCode(kana.charCodeAt(0) - 0x60));

/** A list that is too long to read gets a search box. */
export function choices(labels, { other, missing }, draft, id, { several, layout } = {}) {
  const chosen = () => [draft.answer ?? []].flat();
  function option(label) {
    function onchange({ target }) {
      const others = chosen().filter((ticked) => ticked !== label);
      draft.answer = several ? (target.checked ? [...others, label] : others) : label;
    }
    const input = html("input", {
      type: several ? "checkbox" : "radio",
      name: id,
      checked: chosen().includes(label),
      autocomplete: "off",
      onchange,
    });
    return html("label.option", input, html("bdi", labelText(label)));
  }
  if (labels.length <= MOST_LISTED) {
    const long = labels.some((label) => labelText(label).length > 28);
    return html(layout ?? (long ? "div.options.long" : "div.options"), labels.map(option));
  }
  const folded = labels.map((label) => fold(labelText(label)));
  const list = html("div.options", { translate: "no" });
  const count = html("p.muted.small", { role: "status", translate: "no" });
  function narrow(query) {
    const wanted = fold(query.trim());
    const matching = (test) => labels.filter((_, code) => test(folded[code]));
    const found = [
      ...matching((text) => text === wanted),
      ...matching((text) => text !== wanted && text.startsWith(wanted)),
      ...matching((text) => text.indexOf(wanted) > 0),
    ];
    const shown = found.slice(0, MOST_MATCHES);
    const always = [...chosen(), other, missing].filter((label) => label != null);
    fill(list, [...new Set([...shown, ...always])].map(option));
    const listed = shown.length < found.length ? "form.some_matches" : "form.all_matches";
    const counts = { shown: number(shown.length), count: number(found.length) };
    count.textContent = say(found.length ? listed : "form.no_matches", counts);
  }
  narrow("");
  const hint = say("form.search", { count: number(labels.length) });
  return [
    html("input", {
      type: "search",
      ...PRIVATE,
      placeholder: hint,
      "aria-label": hint,
      oninput: ({ target }) => narrow(target.value),
    }),
    count,
    list,
  ];
}

export function typed(attributes, draft, id, read) {
  function oninput({ target }) {
    draft.typed = target.value;
    // Text that is not a number must be refused, not taken for a skipped question.
    draft.answer = target.validity.badInput ? "?" : target.value.trim() ? read(target.value.trim()) : undefined;
  }
  const labelled = { "aria-labelledby": `${id}-text`, "aria-describedby": `${id}-hint ${id}-problem` };
  return html("input", { ...attributes, ...PRIVATE, ...labelled, value: draft.typed, oninput });
}
