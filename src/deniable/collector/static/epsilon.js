// Epsilon for people to read, rounded up as render/epsilon.py does it. A respondent's figures are
// worked out here, on the device, so that a collector cannot choose them.

import { figure, number, say } from "./language.js";

export const WEAK_EPSILON = 5;

// Digits beyond these are a float's own error: exp(ln 3) is 3.0000000000000004, and reads as 3.
const TRUSTED_DIGITS = 13;

/** The least number with this many significant digits that is not below `value`. */
function roundedUp(value, digits) {
  const [trusted, exponent] = value.toExponential(TRUSTED_DIGITS - 1).split("e");
  const kept = Math.ceil(trusted.replace(".", "") / 10 ** (TRUSTED_DIGITS - digits));
  return Number(`${kept}e${exponent - digits + 1}`);
}

/** To four digits. JSON holds an infinite epsilon as `null`. */
export const epsilonText = (epsilon) =>
  Number.isFinite(epsilon) ? figure(roundedUp(epsilon, 4)) : say("privacy.infinite");

/** How many times as likely a report can be under one answer as under another. */
export function ratioText(epsilon) {
  const ratio = Math.exp(Math.min(epsilon, 700));
  if (100 <= ratio && ratio < 1e9) return figure(roundedUp(ratio, String(Math.trunc(ratio)).length));
  return figure(roundedUp(ratio, ratio > 1.1 ? 3 : 5));
}

/** Bayes' rule at its worst. */
export function surest(prior, epsilon) {
  const percent = roundedUp((100 * prior) / (prior + (1 - prior) * Math.exp(-epsilon)), 3);
  const share = number(percent, { style: "unit", unit: "percent", maximumSignificantDigits: 3 });
  return percent >= 100 ? say("privacy.practically_sure") : say("privacy.at_most", { share });
}

export const ratioSentence = (epsilon) =>
  say("privacy.ratio", { epsilon: epsilonText(epsilon), ratio: ratioText(epsilon) });

export const sureSentence = (epsilon) =>
  surest(0.1, epsilon) === say("privacy.practically_sure")
    ? say("privacy.certain")
    : say("privacy.sure", { from_half: surest(0.5, epsilon), from_tenth: surest(0.1, epsilon) });
