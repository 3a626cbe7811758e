// Several people at one device: telling them apart, and keeping one's traces from the next.

import { fingerprintOf } from "./canonical.js";

/** The respondent of a session. Under a name of their own, they cannot displace the device's owner. */
export const SHARED = "shared";

/** An invitation works again in the next round, so only its hash is kept. */
export const holderName = (respondent, invitation) =>
  invitation ? `${respondent}#${fingerprintOf(invitation)}` : respondent;

const goesBy = (respondent, { name }) => name === respondent || name.startsWith(`${respondent}#`);

/** A person is tied to a fingerprint by their first submission. */
const hasAnswered = (person) => person.fingerprint !== undefined;

/** For a `person` who has never answered here: who last did, with another invitation or with none. */
export function predecessorOf(record, respondent, person) {
  if (hasAnswered(person)) return undefined;
  return record.people.filter((other) => goesBy(respondent, other) && hasAnswered(other)).pop();
}

export function moveToEnd(record, person) {
  record.people = [...record.people.filter((other) => other !== person), person];
}

/** A delivered answer that was not randomized, or only enough for a shuffler, has no more use on the device. */
export function eraseUnprotected(record, { units, shuffler }) {
  for (const { state, submission } of record.people.flatMap(({ turns }) => turns)) {
    if (state === "sent") for (const { id, protect } of units) if (shuffler || !protect) delete submission.reports[id];
  }
}

/**
 * `update(change)`, with the shared respondent kept in the object `session` and never stored. Changes
 * to a session take turns, and one counts only once the rest of the record is safely stored.
 */
export function updateInSession(session, update, change) {
  const stored = (record) => record.people.filter((person) => !goesBy(SHARED, person));
  async function run() {
    const [result, people] = await update((record) => {
      record.people = [...stored(record), ...structuredClone(session.people ?? [])];
      const outcome = [change(record), record.people.filter((person) => goesBy(SHARED, person))];
      record.people = stored(record);
      return outcome;
    });
    session.people = people;
    return result;
  }
  return (session.last = Promise.resolve(session.last).then(run, run));
}
