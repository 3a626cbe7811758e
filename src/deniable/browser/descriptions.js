// From a description to a mechanism. Each law checks its own description, and gives:
//   type     the type of question that it asks
//   ratio    the most that a change of answer can multiply a report's chance by
//   bits     the size of a report
//   encode   from an answer to what `sample` takes, refusing a bad one
//   sample   the report, as a BigInt; privacy rests on this
//   decode   a report in readable form, or false if `sample` could not have made it
//   version  of its description, if that is not 1

import { fromBase64, toBase64 } from "./bytes.js";
import { fingerprintOf } from "./canonical.js";
import { checkVersion, demand, fail } from "./errors.js";
import { bitLength, epsilonOf } from "./exact.js";
import { localHashing } from "./laws/local_hashing.js";
import { numeric } from "./laws/numeric.js";
import { projective } from "./laws/projective.js";
import { randomizedResponse } from "./laws/randomized_response.js";
import { strings } from "./laws/strings.js";
import { subset } from "./laws/subset.js";
import { tickAll } from "./laws/tick_all.js";
import { unary } from "./laws/unary.js";
import { unprotected } from "./laws/unprotected.js";
import { repeated } from "./repeated.js";

const LAWS = new Map(
  Object.entries({
    "randomized-response": randomizedResponse,
    "local-hashing": localHashing,
    "tick-all": tickAll,
    unary,
    subset,
    projective,
    unprotected,
    repeated,
    numeric,
    strings,
  }),
);

export const ratios = new WeakMap(); // Each mechanism's exact costs, which its floats only bound.

/** A mechanism from its description. `randomize` draws afresh each time: respondents need `Client`. */
export function fromDict(given) {
  const description = structuredClone(given);
  const build = LAWS.get(description?.mechanism);
  demand(build, "it names a mechanism that this version of deniable.js does not have");
  checkVersion(description, "mechanism description", 2);
  const { type, bits, encode, sample, decode, ratio, permanentRatio, version = 1 } = build(description);
  demand(description.version === version, `a mechanism with these keys has format version ${version}`);
  const width = Math.ceil(bits / 8);
  const mechanism = Object.freeze({
    type,
    description: structuredClone(description),
    fingerprint: fingerprintOf(description),
    reportBits: bits,
    epsilon: epsilonOf(ratio),
    permanentEpsilon: permanentRatio && epsilonOf(permanentRatio),
    check: (answer) => void encode(answer),
    randomize: (answer, memory) => toBase64(sample(encode(answer), memory), width),
    decode(report) {
      const row = fromBase64(report);
      const intact = row !== undefined && bitLength(row) <= bits && toBase64(row, width) === report;
      const decoded = intact && decode(row);
      return decoded === false ? fail("impossible_report", "This mechanism cannot produce that report.") : decoded;
    },
  });
  ratios.set(mechanism, { once: ratio, ever: permanentRatio ?? ratio });
  return mechanism;
}
