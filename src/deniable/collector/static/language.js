// The reader's language: its sentences, and its way of writing numbers.

// The collector makes this module from the catalogue in render/sentences.
import SENTENCES from "./sentences.js";

// `{n}`, or `{n:row|rows}`: the first wording where n is 1, and otherwise the second.
const PLACEHOLDER = /\{(\w+)(?::([^|}]*)\|([^}]*))?\}/g;

export const LANGUAGES = Object.keys(SENTENCES);

export let language = "en";

/** The link's `?lang=`, else the survey's language, else the browser's. */
export function chooseLanguage(ofSurvey) {
  const wanted = [new URLSearchParams(location.search).get("lang"), ofSurvey, ...navigator.languages];
  const known = wanted.map((tag) => tag?.split("-")[0]).find((tag) => LANGUAGES.includes(tag));
  document.documentElement.lang = language = known ?? "en";
}

/** The sentence at "topic.key" as it is written, or the table of sentences there. */
export const lookUp = (key, tag = language) => key.split(".").reduce((table, part) => table[part], SENTENCES[tag]);

/** The sentence at "topic.key", with a figure in place of each `{name}`. */
export function say(key, figures = {}) {
  const sentence = lookUp(key).replace(/`(.*?)`/g, "“$1”"); // Commands are quoted for a terminal.
  return sentence.replace(PLACEHOLDER, (_, name, one, several) => {
    if (figures[name] === undefined) throw new Error(`The sentence ${key} needs {${name}}.`);
    if (one === undefined) return figures[name];
    return String(figures[name]) === "1" ? one : several;
  });
}

/** For a sentence about a `{count}`. */
export const sayCount = (key, count, figures) => say(key, { ...figures, count: number(count) });

/** The figures in `english` if it is the sentence at "topic.key", and otherwise nothing. */
export function figuresIn(english, key) {
  const escaped = lookUp(key, "en").replace(/[\\^$.*+?()[\]]/g, "\\$&");
  const any = (_, name, one, several) => (one === undefined ? `(?<${name}>.*)` : `(?:${one}|${several})`);
  const found = new RegExp(`^${escaped.replace(PLACEHOLDER, any)}$`, "s").exec(english);
  return found && { ...found.groups };
}

export const number = (value, options) => value.toLocaleString(language, options);

/** With all the digits that it was given. */
export const figure = (value) => number(value, { maximumSignificantDigits: 15 });

// As in device/errors.py and render/labels.py: what would reorder a line is spelled out, and a
// backslash that would pass for that is doubled.
const STEERING = /[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u206f]/g;
const LIKE_AN_ESCAPE = new RegExp(`\\\\+(?=x[0-9a-f]{2}|u[0-9a-f]{4}|${STEERING.source})`, "g");
const spelled = (code) => (code < 256 ? "\\x" : "\\u") + code.toString(16).padStart(2, "0");
const printable = (text) =>
  text.replace(LIKE_AN_ESCAPE, "$&$&").replace(STEERING, (char) => spelled(char.charCodeAt(0)));

export function labelText(label) {
  if (typeof label !== "boolean") return printable(String(label));
  return say(label ? "collector.yes" : "collector.no");
}
