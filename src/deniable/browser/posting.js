// From a claimed batch to the request that carries it. `update` changes the device's record.

import { checkHost } from "./route.js";
import { sealReports } from "./sealing.js";
import { FIRST_ROUND } from "./survey.js";
import { refusalIn, request, surveyIn } from "./transport.js";

/**
 * The batch with its reports sealed. That takes time, so it cannot be part of the change that stores
 * them. Whichever tab seals first, its bytes are the ones that are stored and sent.
 */
export async function sealedBatch(batch, update) {
  const sealed = new Map();
  for (const { name, fingerprint, submission, toSeal } of batch)
    if (toSeal) sealed.set(name, await sealReports(toSeal.publicKey, fingerprint, submission.round, toSeal.reports));
  if (!sealed.size) return batch;
  return update(({ queue }) => {
    for (const entry of queue.filter(({ name, toSeal }) => toSeal && sealed.has(name))) {
      // The shuffler refuses any key but the one that all others use, so each names its own.
      Object.assign(entry.submission, { reports: sealed.get(entry.name), public_key: entry.toSeal.publicKey });
      delete entry.toSeal;
    }
    return queue.filter(({ name, toSeal }) => !toSeal && batch.some((entry) => entry.name === name));
  });
}

/** The reply to a batch. What was answered before any round was known joins the first that is. */
export async function postBatch(api, survey, batch, update) {
  if (survey.shuffler && !survey.servedBy) {
    // It was opened offline, or by a bundle, so this link may yet be the collector's own.
    const reply = await request(api);
    if (surveyIn(reply)) checkHost(reply.json, survey.publicKey);
    else if (!refusalIn(reply)) return { ...reply, json: null };
  }
  const submissions = batch.map(({ submission, invitation }) => ({ ...submission, invitation }));
  const early = submissions.filter(({ round }) => round === FIRST_ROUND);
  if (early.length) {
    const known = await update((record) => record.firstRound);
    const stated = known ?? surveyIn(await request(api))?.round;
    const firstRound = await update((record) => (record.firstRound ??= stated));
    if (!firstRound) return { status: 0 };
    for (const submission of early) submission.round = firstRound;
  }
  return request(`${api}/reports`, { fingerprint: batch[0].fingerprint, submissions });
}
