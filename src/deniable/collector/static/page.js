// What both pages share: building elements, links, the masthead, and reading the link.

import { chooseLanguage, isLeftInEnglish, language, languagesOnOffer, say } from "./language.js";

const SVG = "http://www.w3.org/2000/svg";
const ICONS = {
  coins: "M9 5.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 1 0 0-13M15.5 5.5a6.5 6.5 0 0 1 0 13M9 9.5v5",
  globe: "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18M3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18",
  warning: "M12 4l9 16H3zM12 10v4.5M12 17.2v.1",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18M12 7v5l3.5 2",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  shuffle: "M3 7h3c6 0 6 10 12 10h3M3 17h3c6 0 6-10 12-10h3M18 4l3 3l-3 3M18 14l3 3l-3 3",
  piles: "M3 19h7M3 15h7M3 11h7M14 19h7M14 15h7M14 11h7M14 7h7",
  send: "M21 3L3 10.5l7 3.5l3.5 7zM10 14L21 3",
};

/**
 * `html("p.muted", { id: "note" }, "text", child)`. Strings become text nodes, never markup.
 * `on...` attributes are listeners, and `style` is an object, as the content security policy needs.
 */
export const html = (tag, ...parts) => build((name) => document.createElement(name), tag, parts);
export const svg = (tag, ...parts) => build((name) => document.createElementNS(SVG, name), tag, parts);

function build(create, tag, parts) {
  const [name, ...classes] = tag.split(".");
  const element = create(name);
  if (classes.length) element.classList.add(...classes);
  for (const part of parts.flat(Infinity).filter(Boolean)) {
    if (part.constructor !== Object) element.append(marked(part));
    else for (const [key, value] of Object.entries(part)) setAttribute(element, key, value);
  }
  return element;
}

/** So that a screen reader pronounces it as English. */
function marked(part) {
  if (typeof part !== "string" || !isLeftInEnglish(part)) return part;
  return Object.assign(document.createElement("span"), { lang: "en", textContent: part });
}

function setAttribute(element, key, value) {
  if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
  else if (key === "style") Object.assign(element.style, value);
  else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
}

/** Replace an element's children, and leave the keyboard's focus on the element of the same id. */
export function fill(element, ...children) {
  const focused = document.activeElement?.id;
  element.replaceChildren(...children.flat(Infinity).filter(Boolean).map(marked));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

export const notice = (text, tag = "p.notice") => html(tag, icon("warning"), html("span", text));

// An address ends at a space, a quotation mark, a control or a full-width mark. It keeps a pair of
// brackets of its own, and leaves the punctuation after it to the sentence.
const LETTER = String.raw`[^\s\p{C}\p{Pi}\p{Pf}\p{Ps}\p{Pe}<>"\u3001-\u303f\uff01-\uff65]`;
const ADDRESS = new RegExp(String.raw`(https?://(?:${LETTER}|\(${LETTER}*\))+(?<![.,;:!?'،؛؟]))`, "iu");

/** A text's nodes, with each web address a link to just what it shows. */
export function linked(text) {
  const link = (href) => html("a", { href, target: "_blank", rel: "noopener noreferrer", dir: "ltr" }, href);
  return text.split(ADDRESS).map((part, place) => (place % 2 ? link(part) : document.createTextNode(part)));
}

/** The top of a page, with the choice of language. */
export function masthead(redraw) {
  function onchange({ target }) {
    const url = new URL(location);
    url.searchParams.set("lang", target.value);
    history.replaceState(history.state, "", url);
    chooseLanguage();
    redraw();
  }
  const offered = languagesOnOffer();
  const option = ([tag, name]) => html("option", { value: tag, lang: tag, selected: tag === language }, name);
  return html(
    "header",
    html("span.brand", { translate: "no" }, icon("coins"), "Deniable"),
    offered.length > 1 &&
      html(
        "label.language",
        icon("globe"),
        html("span.unseen", say("collector.choose_language")),
        html("select", { id: "language", translate: "no", autocomplete: "off", onchange }, offered.map(option)),
      ),
  );
}

/** A value from the part of the link after `#`, which browsers do not send to servers. */
export const fromFragment = (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? undefined;

export const dropFragment = () => history.replaceState(null, "", location.pathname + location.search);
