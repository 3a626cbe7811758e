// The one error, and the checks that throw it.

/** `code` is stable. No message holds an answer. */
export class DeniableError extends Error {
  constructor(code, message, details) {
    super(message);
    Object.assign(this, { name: "DeniableError", code }, details);
  }
}

export function fail(code, message, details) {
  throw new DeniableError(code, message, details);
}

export function demand(condition, rule) {
  if (!condition) fail("invalid_survey", `This survey is refused: ${rule}. Tell whoever runs it.`);
}

export function whole(value, name, low, high) {
  demand(
    Number.isSafeInteger(value) && low <= value && value <= high,
    `${name} must be a whole number from ${low} to ${high}`,
  );
  return value;
}

export const badAnswer = (problem) => fail("invalid_answer", `The answer ${problem}.`);

export function checkVersion({ version }, what, newest = 1) {
  if (version > newest) fail("newer_version", `This ${what} has format version ${version}. Upgrade deniable.js.`);
  demand(Number.isInteger(version) && version > 0, `the ${what} has no format version`);
}
