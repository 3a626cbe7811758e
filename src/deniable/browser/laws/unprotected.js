// The answer itself, for a question with `protect = false`. There is no privacy.

import { fromBits, fromBytes, setBits, toBytes, utf8 } from "../bytes.js";
import { numbersOf } from "../domains/numbers.js";
import { textsOf } from "../domains/texts.js";
import { ticksOf } from "../domains/ticks.js";
import { demand } from "../errors.js";
import { range } from "../exact.js";
import { unprotectedCategory } from "./randomized_response.js";

const NO_NUMBER = 2n ** 64n - 1n; // A missing number that is counted apart.
const TEXT_PADDING = 0xff; // No UTF-8 text holds this byte.

/** A bit for each option. */
function unprotectedTicks(description) {
  const { k, labels, encode } = ticksOf(description);
  const sample = (ticks) => fromBits(range(k).map((option) => ticks.has(option)));
  return { encode, sample, decode: (row) => labels(setBits(row)), bits: k };
}

/** The bits of a 64-bit float. Adding zero takes the sign off -0. */
function unprotectedNumber(description) {
  const { low, high, apart, encode } = numbersOf(description);
  const sample = (number) => (number === null ? NO_NUMBER : new BigUint64Array(Float64Array.of(number + 0).buffer)[0]);
  function decode(row) {
    if (row === NO_NUMBER) return Boolean(apart) && description.missing;
    const [number] = new Float64Array(BigUint64Array.of(row).buffer);
    return low <= number && number <= high && sample(number) === row && number;
  }
  return { encode, sample, decode, bits: 64 };
}

/** UTF-8, padded to `max_length` bytes. */
function unprotectedText(description) {
  const { most, spells, encode } = textsOf(description, 2048);
  const sample = (bytes) => fromBytes(range(most).map((place) => bytes[place] ?? TEXT_PADDING));
  function decode(row) {
    const bytes = toBytes(row, most).filter((byte) => byte !== TEXT_PADDING);
    const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
    const valid = sample(utf8(text)) === row && text !== description.missing && spells(text);
    return valid && (text || (description.missing ?? ""));
  }
  return { encode, sample, decode, bits: 8 * most };
}

const AS_ANSWERED = new Map([
  ["multi", unprotectedTicks],
  ["number", unprotectedNumber],
  ["text", unprotectedText],
]);

export function unprotected(description) {
  const { type } = description;
  if (type === undefined) return unprotectedCategory(description);
  demand(AS_ANSWERED.has(type), "an unprotected question's type must be multi, number or text");
  return { ...AS_ANSWERED.get(type)(description), type, ratio: null, version: 2 };
}
