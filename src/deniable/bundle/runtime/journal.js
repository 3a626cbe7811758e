// All that a bundle stores is one journal, so that each change to it is atomic:
//   choice   whether the person agrees, once they have said
//   rounds   those not yet randomized, each with its `stage` and true `values`
//   triedAt  when sending was last begun
//   device   the record of device/state.js: remembered noise, the rounds answered and the queue

import { DAY_MS, roundAt } from "./device/rounds.js";
import { lateDays, optOut, rounds } from "./settings.js";

const RETRY_MS = 600_000;
const BLANK = JSON.stringify({ version: 1, rounds: [] });

/** FNV-1a. Damage that still parses could otherwise pass for a device that has spent less. */
function checksum(text) {
  let sum = 0x811c9dc5;
  for (let place = 0; place < text.length; place++) sum = Math.imul(sum ^ text.charCodeAt(place), 0x01000193);
  return (sum >>> 0).toString(16).padStart(8, "0");
}

/** The stored text after `change(journal)`, and what that gave. A damaged journal is never replaced. */
export function revise(text, change) {
  const before = text === undefined ? BLANK : text.slice(9);
  if (text !== undefined && text.slice(0, 8) !== checksum(before))
    throw new Error("The journal is damaged. Restore it: a new one would forget the privacy that was already spent.");
  const journal = JSON.parse(before);
  if (journal.version !== 1) throw new Error("The journal is from a newer release.");
  const result = change(journal);
  const after = JSON.stringify(journal);
  return [after === before ? text : `${checksum(after)} ${after}`, result];
}

export const isAllowed = ({ choice }) => choice ?? optOut;
export const queueOf = ({ device }) => device?.queue ?? [];
export const turnsOf = ({ device }) => device?.people[0]?.turns.filter(({ submission }) => submission) ?? [];
export const isAnswered = (journal, round) => turnsOf(journal).some(({ name }) => name === round);

/** A round that still takes values. It has no stage until a `start`, and is then "open" and later "ended". */
export function takingValues(journal, name) {
  if (isAnswered(journal, name)) return undefined;
  journal.rounds = journal.rounds.filter((round) => round.stage || round.name === name);
  if (!journal.rounds.some((round) => round.name === name)) journal.rounds.push({ name, values: [] });
  return journal.rounds.find((round) => round.name === name && round.stage !== "ended");
}

/** A round that the collector no longer takes is not worth its privacy, and is dropped. */
export function endRounds(journal, isOver) {
  const oldest = roundAt(rounds, Date.now() - lateDays * DAY_MS);
  journal.rounds = journal.rounds.filter(({ name }) => name >= oldest);
  for (const round of journal.rounds.filter(({ stage, name }) => stage === "open" && isOver(name))) {
    round.stage = "ended";
    delete journal.triedAt;
  }
}

/** Give this round a report, and say whether this launch should send. No value is read. */
export function begin(journal, current, now) {
  const round = takingValues(journal, current);
  if (round) round.stage = "open";
  endRounds(journal, (name) => name < current);
  const isWaiting = queueOf(journal).length || journal.rounds.some(({ stage }) => stage === "ended");
  if (!isWaiting || Math.abs(now - journal.triedAt) < RETRY_MS) return false;
  journal.triedAt = now;
  return true;
}

/** Refusing erases values and unsent reports. Erasing noise or the rounds answered would cost privacy again. */
export function choose(journal, allowed) {
  journal.choice = allowed;
  if (allowed) return;
  journal.rounds = [];
  queueOf(journal).length = 0;
}
