// What a device remembers of a repeated question: `{ options, rows }`, with a noisy row for each
// answer that it has given. Each is drawn once, and never again.

/** Options that changed with the answer would announce the change. */
export const rememberedOptions = (memory, draw) => (memory.options ??= draw());

/** Only a memory that was given the key `last` notes which answer that was. */
export function rememberedRow(memory, answer, draw) {
  const key = memory.only ?? String(answer);
  memory.rows ??= {};
  memory.rows[key] ??= draw().toString(16);
  if ("last" in memory) memory.last = key;
  return BigInt(`0x${memory.rows[key]}`);
}

/** A memory that gives its last row for any answer. */
export const repeatingLast = (memory) => ({ ...memory, only: memory.last });

/** Editions share it while the question keeps its id and mechanism. */
export function memoryOf({ memories }, { id, mechanism: { fingerprint } }) {
  const known = memories.find(({ name, mechanism }) => name === id && mechanism === fingerprint);
  return known ?? memories[memories.push({ name: id, mechanism: fingerprint }) - 1];
}

export const rowCount = (memory) => Object.keys(memory.rows ?? {}).length;
