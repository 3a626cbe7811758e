// Which survey a device answers. Its app may move it to another edition, and a collector may not.

import { fingerprintOf } from "./canonical.js";
import { fail } from "./errors.js";
import { kindOfRounds } from "./survey.js";
import { isDenied, refusalIn, request, surveyIn } from "./transport.js";

/** Of a survey, or of the last one that a person answered. */
const editionOf = ({ edition = 1 }) => edition;

/** `record()` reads what is stored, and `name` is the respondent's there. */
export async function findSurvey(api, shipped, record, name) {
  const reply = await request(api);
  const served = surveyIn(reply);
  // Callers lift limits on codes such as `no_storage`, so a collector must not get to pick them.
  const { code, message } = refusalIn(reply) ?? {};
  if (["unknown_survey", "survey_closed"].includes(code)) fail(code, message);
  const { survey: cached, people, publicKey } = await record();
  if (served) {
    const held = shipped ?? people.find((person) => person.name === name && person.fingerprint);
    if (!held || editionOf(held) === editionOf(served)) return served;
    const isHeld = (document) => document?.fingerprint === held.fingerprint;
    const own = [shipped, cached].find(isHeld) ?? surveyIn(await request(`${api}?edition=${editionOf(held)}`));
    const { round, closed, served_by, public_key = own?.public_key } = served;
    return isHeld(own) && own.rounds === served.rounds ? { ...own, round, closed, served_by, public_key } : served;
  }
  const known = shipped && shipped.fingerprint !== cached?.fingerprint ? shipped : cached;
  if (!known && isDenied(reply))
    fail("refused", `The collector, or a proxy on the way, answered ${reply.status}. Check the link and the network.`);
  if (!known)
    fail(
      "offline",
      "The collector does not answer, and its survey is not on this device. Try again, or ship the survey.",
    );
  if (known === cached && known.rounds === "manual") return known;
  if (!known.shuffler) return { ...known, round: null };
  const pinned = shipped?.public_key || publicKey;
  if (!pinned) fail("offline", "The shuffler does not answer, and the shipped survey has no public_key. Try again.");
  // A shipped survey may have been saved from its collector, which says nothing about this link.
  return { ...known, round: null, served_by: undefined, public_key: pinned };
}

/** One fingerprint until the app ships another edition: a collector gets no fresh noise by changing parameters. */
export function mayAnswer(person, document, isShipped) {
  const { fingerprint = document.fingerprint, rounds = kindOfRounds(document) } = person;
  const isMoving = isShipped && editionOf(person) !== editionOf(document);
  return rounds === kindOfRounds(document) && (fingerprint === document.fingerprint || isMoving);
}

/** What was drawn for an earlier edition must not be taken for this one's. */
export function tieTo(person, document) {
  if (person.fingerprint !== document.fingerprint) {
    for (const turn of person.turns) if (turn.submission) turn.fingerprint ??= person.fingerprint;
    for (const memory of person.memories) memory.mechanism ??= "unknown";
  }
  Object.assign(person, {
    fingerprint: document.fingerprint,
    rounds: kindOfRounds(document),
    edition: document.edition,
  });
}

/** A memory from before editions names no mechanism. It has that of the survey which its person answered. */
export function nameMechanisms({ people }, document) {
  for (const { memories } of people.filter(({ fingerprint }) => document && fingerprint === document.fingerprint))
    for (const memory of memories)
      memory.mechanism ??= fingerprintOf(document.questions.find(({ id }) => id === memory.name)?.mechanism ?? null);
}
