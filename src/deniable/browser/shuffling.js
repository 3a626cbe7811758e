// A survey's shuffler: what it promises, and the rules under which that is true.

import { centralDelta } from "./accountant.js";
import { ratios } from "./descriptions.js";
import { categoriesOf } from "./domains/categories.js";
import { demand, whole } from "./errors.js";
import { equal, fraction, not, toFloat } from "./exact.js";

// An uncompressed point has just one spelling, so two keys can be compared as text.
const PUBLIC_KEY = /^B[A-P][A-Za-z0-9+/]{84}[AEIMQUYcgkosw048]=$/;

function pileOf({ mechanism }) {
  const { description } = mechanism;
  const k = description.mechanism === "randomized-response" ? categoriesOf(description).k : 0;
  const isLopsided = k === 2 && !equal(not(fraction(description.p, "p")), fraction(description.q, "q"));
  return { ratio: Math.min(toFloat(ratios.get(mechanism).once), 1e100), k: isLopsided ? 0 : k };
}

/** A whole submission costs (epsilon, delta) once it is mixed among `crowd` honest people. Null if there is none. */
export function readShuffler({ shuffler, ask, rounds, budget_per }, units) {
  if (shuffler == null) return null;
  const [epsilon, delta] = ["epsilon", "delta"].map((key) => toFloat(fraction(shuffler[key], `the shuffler's ${key}`)));
  const crowd = whole(shuffler.crowd, "crowd", 2, 10 ** 8);
  demand(0.001 <= epsilon && epsilon <= 20, "the shuffler's epsilon must be between 0.001 and 20");
  demand(1e-12 <= delta && delta <= 0.1, "delta must be between 1e-12 and 0.1");
  demand(ask === "all", 'with a shuffler every pile must hold the whole crowd, so ask must be "all"');
  demand(rounds == null || budget_per === "round", "with a shuffler, each round must have a budget of its own");
  for (const { id, protect, mechanism } of units) {
    demand(protect, `"${id}" is sent as answered, and a shuffler cannot hide that`);
    demand(!mechanism.permanentEpsilon, `"${id}" remembers its noise, and with a shuffler all noise must be fresh`);
  }
  demand(
    centralDelta(units.map(pileOf), crowd, epsilon) <= delta,
    `it states a central epsilon of ${epsilon}, and its probabilities cost more than that`,
  );
  return { epsilon, delta, crowd };
}

/** The collector's key, in base64. It is empty until a collector serves a survey with a shuffler. */
export function publicKeyIn({ public_key: key = "" }) {
  demand(key === "" || (typeof key === "string" && PUBLIC_KEY.test(key)), "its public_key is not a P-256 point");
  return key;
}
