// All that is stored about a survey is one record, so that each change to it is atomic:
//   survey   the last one accepted, for use offline, with `firstRound`, the first round ever seen,
//            and `publicKey`, the pinned key of a survey with a shuffler
//   queue    submissions that no collector has acknowledged yet, whoever made them, each with
//            `claimedAt` while some tab is sending it
//   people   for each respondent: the fingerprint, edition and kind of rounds last answered, the unit drawn,
//            what is spent, a memory for each repeated question and mechanism, and for each round the
//            submission and its fate. Whoever submitted last comes last.
//
// Only a queue entry's `submission` is ever posted. With a shuffler it has no reports until they are
// sealed: they wait beside it, in `toSeal`, with the key that their turn was given when they were drawn.

import { checkVersion, fail } from "./errors.js";
import { uniform } from "./randomness.js";
import { FIRST_ROUND } from "./survey.js";

const LONGEST_PAUSE_MS = 3_600_000;
const MOST_QUEUED = 1000;
const CLAIM_MS = 3000;
const SEALING_VERSION = 2;

/** Change the record, and give what `change` returned only once the record is safely stored. */
export async function updateRecord(storage, key, change) {
  let result, problem;
  const rewrite = (text) => {
    try {
      const record = text ? JSON.parse(text) : { version: 1, queue: [], people: [], failures: 0, retryAt: 0 };
      checkVersion(record, "device's record", SEALING_VERSION);
      [result, problem] = [change(record), undefined];
      return JSON.stringify(record);
    } catch (error) {
      problem = error;
      return text;
    }
  };
  try {
    await storage.update(key, rewrite);
  } catch (cause) {
    fail(
      "no_storage",
      "This device cannot store reports, so it could not keep itself from drawing twice. Allow site data, or pass storage.",
      { cause },
    );
  }
  if (problem) throw problem;
  return result;
}

/** The entry of a list that has this name, added if there is none. */
export const named = (list, name, blank) =>
  list.find((entry) => entry.name === name) ?? list[list.push({ name, ...blank }) - 1];

/** A respondent's part of the record, and their turn in this round. */
export function ownPart(record, respondent, round) {
  const person = named(record.people, respondent, { turns: [], draws: [], memories: [], spent: 0 });
  return { person, turn: named(person.turns, round && round === record.firstRound ? FIRST_ROUND : round) };
}

/** Queue a turn's submission. After a refusal the same bytes may go again, perhaps with a better invitation. */
export function enqueue(record, turn, fingerprint, invitation) {
  const { publicKey, submission } = turn;
  if (publicKey) record.version = SEALING_VERSION; // A tab with a release that cannot seal must refuse the record.
  const { reports, ...bare } = submission;
  const entry = named(record.queue, submission.id, {
    fingerprint: turn.fingerprint ?? fingerprint,
    ...(publicKey ? { submission: bare, toSeal: { publicKey, reports } } : { submission }),
  });
  entry.invitation = invitation ?? entry.invitation;
  Object.assign(turn, { state: "queued", error: undefined });
  if (record.queue.length > MOST_QUEUED) {
    settle(record, record.queue.slice(0, 1), { code: "queue_full", message: "Too many submissions were waiting." });
  }
}

/**
 * Claim a batch that no other tab is sending. A claim lapses, since its tab may have been closed
 * or the clock put back; a submission that then goes twice counts once.
 */
export function claim(record, size) {
  const now = Date.now();
  const free = record.queue.filter(({ claimedAt }) => !(claimedAt <= now && now < claimedAt + CLAIM_MS));
  const batch = free.filter(({ fingerprint }) => fingerprint === free[0].fingerprint).slice(0, size);
  for (const entry of batch) entry.claimedAt = now;
  return batch;
}

export function release(record, batch) {
  const ids = new Set(batch.map(({ name }) => name));
  for (const entry of record.queue) if (ids.has(entry.name)) delete entry.claimedAt;
}

/** Take submissions off the queue, as sent or, with an error, as refused. */
export function settle(record, batch, error) {
  const ids = new Set(batch.map(({ name }) => name));
  record.queue = record.queue.filter(({ name }) => !ids.has(name));
  for (const turn of record.people.flatMap(({ turns }) => turns)) {
    if (ids.has(turn.submission?.id) && turn.state !== "sent")
      Object.assign(turn, { state: error ? "refused" : "sent", error });
  }
  if (!error) record.failures = 0;
}

/** Twice as long each time, and spread out, so that a whole room does not come back at once. */
export function backOff(record, retryAfter) {
  // Requests that were under way together have met one failure, not many.
  const [failures, earliest] = isPaused(record) ? [0, record.retryAt] : [record.failures++, 0];
  const doubled = 1000 * 2 ** Math.min(failures, 12);
  const pause = Math.max(doubled, 1000 * Number(retryAfter) || 0) + uniform(doubled);
  record.retryAt = Math.max(Date.now() + Math.min(pause, LONGEST_PAUSE_MS), earliest);
}

export function isPaused({ retryAt }) {
  const pause = retryAt - Date.now(); // Longer than any pause, it means that the clock was put back.
  return pause > 0 && pause <= LONGEST_PAUSE_MS;
}
