// A number: the report is one of `points` places on a circle, likelier inside a window that the
// answer positions.
//
// Privacy: wherever the window is, a place has probability p / window or (1 - p) / (points - window),
// so the ratio is p (points - window) / ((1 - p) window). The places that stand for a missing answer
// are then merged into one, which cannot raise it.

import { numbersOf } from "../domains/numbers.js";
import { demand, whole } from "../errors.js";
import { bitLength, oddsRatio, over, probability, range } from "../exact.js";
import { coin, uniform } from "../randomness.js";

export function numeric(description) {
  const { apart, isLog, position, encode } = numbersOf(description);
  const { scores } = description;
  const outputs = whole(Array.isArray(scores) && scores.length, "the number of scores", 2, 256);
  for (const score of scores) whole(score, "a score", -(2 ** 40), 2 ** 40);
  const fits = (score, i) => score === -scores.at(-1 - i) && (i === 0 || score > scores[i - 1]);
  demand(scores.every(fits), "scores must increase, and be symmetric about zero");
  const window = whole(description.window, "window", 1, outputs - 1);
  const points = outputs + (apart ? window : 0);
  const p = probability(description.p, "p");
  const levels = range(outputs - window + 1).map((start) =>
    scores.slice(start, start + window).reduce((a, b) => a + b),
  );
  const last = levels.at(-1);
  // Floats only choose where the window starts. Privacy holds wherever that is.
  function windowStart(answer) {
    const goal = Math.floor(position(answer) * (2 * last) + 0.5) - last;
    const start = levels.slice(1, -1).filter((level) => level <= goal).length;
    return start + coin(over(goal - levels[start], levels[start + 1] - levels[start]));
  }
  function sample(answer) {
    const start = answer === null ? outputs : windowStart(answer);
    const offset = coin(p) ? uniform(window) : window + uniform(points - window);
    return BigInt(Math.min((start + offset) % points, outputs));
  }
  const largest = apart ? outputs : outputs - 1;
  const decode = (row) => row <= largest && [Number(row)];
  return {
    type: "number",
    version: isLog ? 2 : 1,
    encode,
    sample,
    decode,
    ratio: oddsRatio(p, over(window, points)),
    bits: bitLength(largest),
  };
}
