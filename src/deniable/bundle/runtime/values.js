// What an app records. A step is `{ how, value, count }`, where `count` values have been observed.

import { uniform } from "./device/randomness.js";
import { kinds } from "./settings.js";

const KINDS = new Map(kinds);
const TYPES = { number: ["number"], text: ["string"], "yes-no": ["boolean"] };
const LONGEST_TEXT = 4096; // No question sends more.
const LARGEST = 1e100; // No range is wider.

/** As JSON can hold it. No error quotes the value, since errors end up in crash reports. */
export function stepOf(how, question, given) {
  const kind = KINDS.get(question);
  if (!kind) throw new TypeError(`${how} was given no question's id. Use one of ${[...KINDS.keys()].join(", ")}.`);
  if (how === "add" && kind !== "multi" && kind !== "number")
    throw new TypeError(`add is for ticks and numbers. Use set for "${question}".`);
  const types = TYPES[kind] ?? ["string", "number"];
  function plain(value) {
    if (!types.includes(typeof value) || Number.isNaN(value))
      throw new TypeError(`"${question}" takes a ${types.join(" or ")}.`);
    if (typeof value === "number") return Math.min(Math.max(value, -LARGEST), LARGEST);
    return typeof value === "string" ? value.slice(0, LONGEST_TEXT) : value;
  }
  const value = kind === "multi" ? (given instanceof Set ? [...given] : [given].flat()).map(plain) : plain(given);
  return { how, value, count: Number(how === "observe") };
}

/** One step with the effect of both. Each observed value is as likely to be kept as any other. */
export function combined(old, step) {
  if (step.how === "observe" && old) {
    const count = old.count + step.count;
    return { ...step, count, value: uniform(count) < step.count ? step.value : old.value };
  }
  if (step.how !== "add") return step;
  if ([old?.value, step.value].every(Array.isArray))
    return { ...step, value: [...new Set([...old.value, ...step.value])] };
  return typeof old?.value === "number" && typeof step.value === "number"
    ? { ...step, value: old.value + step.value }
    : step;
}

/** Add to a question's unsaved steps, which a loop of calls does not lengthen. */
export function append(steps, step) {
  if (step.how === "set") steps.length = 0;
  steps.push(steps.at(-1)?.how === step.how ? combined(steps.pop(), step) : step);
}
