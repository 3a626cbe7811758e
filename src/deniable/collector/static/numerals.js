// Numbers as people type them. A text is read only if it can mean one number.

import { language, number } from "./language.js";
import { localeOf } from "./tags.js";

/** A whole part is plain, or in threes between marks of one kind, or in twos and a three as in India. */
function written(decimal, group) {
  const whole = String.raw`\d*|[1-9]\d{0,2}(?<mark>[${group}])\d{3}(?:\k<mark>\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}`;
  return new RegExp(String.raw`^(?<sign>[-+]?) ?(?=.*\d)(?<whole>${whole})(?:[${decimal}](?<fraction>\d*))?$`);
}

const WAYS = { ".": written(".٫", ", '٬"), ",": written(",٫", ". '٬") };

const isDigit = (code) => /\p{Nd}/u.test(String.fromCodePoint(code));

/** Unicode lists each script's digits in order from zero. */
function digitValue(digit) {
  let before = 0;
  while (isDigit(digit.codePointAt(0) - before - 1)) before++;
  return before % 10;
}

/** Not by NFKC, which would make 102 of 10². */
const plain = (text) =>
  text
    .replace(/\p{Cf}/gu, "")
    .replace(/\p{Nd}/gu, digitValue)
    .replace(/[\p{Pd}−ー]/gu, "-")
    .replace(/＋/g, "+")
    .replace(/[．。]/g, ".")
    .replace(/[，、،]/g, ",")
    .replace(/[’＇]/g, "'")
    .replace(/\s+/g, " ")
    .trim();

function readWith(mark, text) {
  const { sign, whole, fraction = "" } = WAYS[mark].exec(text)?.groups ?? {};
  return whole === undefined ? [] : [Number(`${sign}0${whole.replace(/\D/g, "")}.${fraction}`) + 0];
}

const decimalMark = (tag) =>
  (0.5).toLocaleString(localeOf(tag), { numberingSystem: "latn" }).includes(",") ? "," : ".";

/**
 * The numbers that a text can mean, in rising order. "7,5" is 7.5 in any language. "1,000" has two
 * meanings, unless the `tags`, the page's language and the browser's, agree on the decimal mark.
 */
export function meanings(text, tags = [language, navigator.language]) {
  const under = (marks) => [...new Set(marks.flatMap((mark) => readWith(mark, plain(text))))].sort((a, b) => a - b);
  const possible = under(Object.keys(WAYS));
  return possible.length > 1 ? under(tags.map(decimalMark)) : possible;
}

/** With the page's decimal mark, and no other mark. */
export const typable = (value) =>
  value.toLocaleString("en", { useGrouping: false, maximumSignificantDigits: 15 }).replace(".", decimalMark(language));

/** A way to type a number that has one meaning in every language: 1.125 gets a fourth decimal. */
export const unmistakable = (value) => typable(value).replace(/^-?[1-9]\d{0,2}[.,]\d{3}$/, "$&0");

/** For a sentence. A year gets no separator. */
export const amount = (value) => number(Number(value), { useGrouping: "min2", maximumSignificantDigits: 15 });
