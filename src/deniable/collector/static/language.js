// The reader's language: its sentences, and its way of writing numbers.

// The collector makes this module from the catalogue in render/sentences.
import SENTENCES from "./sentences.js";
import { directionOf, localeOf, nearest, ownName } from "./tags.js";

// `{n}`, or `{n:row|rows}`: the first wording where n is 1, and otherwise the second.
const PLACEHOLDER = /\{(\w+)(?::([^|}]*)\|([^}]*))?\}/g;
// A sentence that is left in English stands between these, which keep it left to right in any page.
const [ISOLATE, END_ISOLATE] = ["\u2066", "\u2069"];

export const LANGUAGES = Object.keys(SENTENCES);

/** The chosen language's tag, as the survey or the catalogue writes it. */
export let language = "en";
let sentences = SENTENCES.en;
let survey = {};

const own = (table, key) => (table && Object.hasOwn(table, key) ? table[key] : undefined);
const translated = () => Object.keys(survey.translations ?? {});

/** The survey's own languages, then those in which only the page's sentences can be had. */
function available() {
  const written = [...new Set([survey.language, ...translated()].filter(Boolean))];
  return [written, LANGUAGES.filter((tag) => !nearest([tag], written))];
}

/**
 * The link's `?lang=`, else the browser's among the survey's languages, else the survey's, else the
 * browser's. The survey is remembered for the next call.
 */
export function chooseLanguage(ofSurvey = survey) {
  survey = ofSurvey;
  const [written, others] = available();
  const all = [...written, ...others];
  language =
    nearest([new URLSearchParams(location.search).get("lang")], all) ??
    nearest([...navigator.languages, survey.language || "en"], survey.language ? written : all);
  const shipped = nearest([language], LANGUAGES);
  sentences = shipped ? SENTENCES[shipped] : reworded(translationOf(survey).words);
  Object.assign(document.documentElement, { lang: language, dir: directionOf(language) });
}

/**
 * The element that `build` gives. With a shuffler the curator is not trusted to word it, so it is
 * in a language that is shipped: the chosen one, else the browser's, else English.
 */
export function unworded(build) {
  if (!survey.shuffler) return build();
  const chosen = [language, sentences];
  language = nearest([language, ...navigator.languages, "en"], LANGUAGES);
  sentences = SENTENCES[language];
  try {
    return Object.assign(build(), { lang: language, dir: "ltr" });
  } finally {
    [language, sentences] = chosen;
  }
}

/**
 * `[tag, name]` for the switch. A translated survey offers only the languages that its questions are in,
 * unless it has a shuffler: its curator could then hide what the page says behind a foreign language.
 */
export function languagesOnOffer() {
  const [written, others] = available();
  const isLimited = survey.language && translated().length && !survey.shuffler;
  const tags = isLimited ? [...written, language] : [...written, ...others];
  const nameOf = (tag) => (LANGUAGES.includes(tag) ? lookUp("collector.language", tag) : ownName(tag));
  return [...new Set(tags)].map((tag) => [tag, nameOf(tag)]);
}

/** What a survey or a question has in the chosen language. */
export const translationOf = ({ translations }) => own(translations, language) ?? {};

/** A survey's title, intro, consent, contact or thanks, or a question's text, in the chosen language. */
export const wording = (source, key) => translationOf(source)[key] || source[key];

/** The `lang` and `dir` of the element that shows that wording. */
export function writtenIn(source, key) {
  const lang = translationOf(source)[key] ? language : survey.language || undefined;
  return { lang, dir: lang && directionOf(lang) === "rtl" ? "rtl" : "auto" };
}

/** The catalogue in a language that it lacks, from a survey's `words`, which are keyed without the topic. */
function reworded(words) {
  function walk(english, path) {
    if (Array.isArray(english)) return english;
    if (typeof english !== "string")
      return Object.fromEntries(Object.entries(english).map(([name, part]) => [name, walk(part, [...path, name])]));
    const given = path[0] !== "parties" && own(words, path.slice(1).join("."));
    return given && hasItsFigures(given, path.join(".")) ? given : ISOLATE + english + END_ISOLATE;
  }
  return walk(SENTENCES.en, []);
}

/** Whether a sentence shows every figure that the English does, and asks for none that the page lacks. */
function hasItsFigures(sentence, key) {
  const placeholders = (text) => [...text.matchAll(PLACEHOLDER)];
  const known = LANGUAGES.flatMap((tag) => placeholders(lookUp(key, tag))).map(([, name]) => name);
  return (
    placeholders(lookUp(key, "en")).every(([whole, , one]) => one !== undefined || sentence.includes(whole)) &&
    placeholders(sentence).every(([, name]) => known.includes(name)) &&
    !/[{}]/.test(sentence.replace(PLACEHOLDER, ""))
  );
}

export const isLeftInEnglish = (text) => text.startsWith(ISOLATE) && text.endsWith(END_ISOLATE);

/** The sentence at "topic.key" as it is written, or the table of sentences there. */
export const lookUp = (key, tag) => key.split(".").reduce((table, part) => table[part], SENTENCES[tag] ?? sentences);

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

export const number = (value, options) => value.toLocaleString(localeOf(language), options);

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
