// Randomized response: the report is one category's code.
//
// Privacy: with three or more categories, a report has probability p under one answer and q under
// the rest, so the ratio is p / q. With two, "yes" has probability p or q, "no" has 1 - p or 1 - q,
// and the ratio is the largest of their quotients.

import { categoriesOf } from "../domains/categories.js";
import { demand } from "../errors.js";
import { bitLength, divide, equal, larger, not, oddsRatio, over, probability, times } from "../exact.js";
import { coin, uniform } from "../randomness.js";

function oneCategory({ k, type, labels, encode }, ratio, draw) {
  const decode = (row) => row < k && labels([Number(row)]);
  return { type, ratio, encode, decode, bits: bitLength(k - 1), sample: (code) => BigInt(draw(code)) };
}

export function randomizedResponse(description) {
  const categories = categoriesOf(description);
  const { k } = categories;
  const [p, q] = ["p", "q"].map((name) => probability(description[name], name));
  const sumsToOne = equal(not(p), times(over(k - 1, 1), q));
  if (k > 2) {
    demand(sumsToOne, "p + (k - 1) q must be 1");
    oddsRatio(p, over(1, k));
    return oneCategory(categories, divide(p, q), (code) => (coin(p) ? code : (code + 1 + uniform(k - 1)) % k));
  }
  const yes = sumsToOne ? 1 : categories.find(description.yes);
  demand(yes !== undefined && !equal(p, q), "p and q must differ, and sum to 1 unless yes names a category");
  const quotients = [divide(p, q), divide(q, p), divide(not(p), not(q)), divide(not(q), not(p))];
  const ratio = quotients.every(([, bottom]) => bottom) ? quotients.reduce(larger) : null;
  return oneCategory(categories, ratio, (code) => (coin(code === yes ? p : q) ? yes : 1 - yes));
}

/** The answer itself, for a question with `protect = false`. There is no privacy. */
export function unprotectedCategory(description) {
  demand(description.p === "1" && description.q === "0", "an unprotected question has p = 1 and q = 0");
  return oneCategory(categoriesOf(description), null, (code) => code);
}
