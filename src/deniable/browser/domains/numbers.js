// A number in a declared range. A missing answer that is counted apart is encoded as `null`.

import { badAnswer, demand } from "../errors.js";

export function numbersOf(description) {
  const { clip, missing, missing_apart: apart, scale = "linear" } = description;
  const [low, high] = [Number(description.low), Number(description.high)];
  demand(-1e100 <= low && low < high && high <= 1e100, "low must be below high");
  const isLog = scale === "log";
  demand(
    isLog ? low >= 1e-100 && high >= low * 1.001 : scale === "linear",
    "scale must be linear, or log with low above 0 and high at least 1.001 times low",
  );
  // How far along the scale a number lies: from 0 to 1, however `log` rounds.
  const position = (number) =>
    isLog ? Math.min(Math.max(Math.log(number / low) / Math.log(high / low), 0), 1) : (number - low) / (high - low);
  const standIn = missing == null || apart ? undefined : Number(missing);
  demand(standIn === undefined || (low <= standIn && standIn <= high), "missing must be between low and high");
  function encode(answer) {
    if (answer == null || Number.isNaN(answer) || (apart && answer === missing)) {
      return apart ? null : (standIn ?? badAnswer("is missing, and this question must be answered"));
    }
    if (typeof answer !== "number") badAnswer("is not a number");
    if (!clip && (answer < low || answer > high)) badAnswer(`is outside the range ${low} to ${high}`);
    return Math.min(Math.max(answer, low), high);
  }
  return { low, high, apart, isLog, position, encode };
}
