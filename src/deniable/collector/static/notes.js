// A question's notes. The collector decides which apply, and sends them in English. One that is a
// sentence of the catalogue is shown in the reader's language, with the figures that it came with.

import { figuresIn, say } from "./language.js";
import { html, notice } from "./page.js";

const WARNINGS = ["results.misfit", "results.misfit_or_blanks", "results.all_noise"];
const REMARKS = [
  "results.simulated",
  "results.omitted",
  "results.luckiest",
  "results.out_of_range",
  "results.mean_out_of_range",
  "results.consistent",
  "results.over_all_rounds",
  "results.some_text_found",
  "results.no_text_found",
  "results.smoothed",
  "results.tuned_for_mean",
  "results.missing_apart",
  "results.missing_as",
  "results.of_type.multi",
];

/** Warnings go above the figures. */
export const isWarning = (english) => WARNINGS.some((key) => figuresIn(english, key));

export function noteLine(english) {
  const key = [...WARNINGS, ...REMARKS].find((known) => figuresIn(english, known));
  if (!key) return html("p.muted.small", { lang: "en" }, english);
  const text = say(key, figuresIn(english, key));
  return WARNINGS.includes(key) ? notice(text) : html("p.muted.small", text);
}
