// Randomizing and sending the rounds that the journal has ended.

import { Client } from "./device/client.js";
import { noAnswer } from "./device/drawing.js";
import { isAllowed, isAnswered } from "./journal.js";
import { lifetimeBudget, link, survey } from "./pinned.js";

/** The client's record is part of the journal, so a round's true values go in the step that stores its report. */
const storageIn = (store) => ({
  update: async (_, change) =>
    store.update((journal) => {
      if (!isAllowed(journal)) throw new Error("The person has refused.");
      const text = change(JSON.stringify(journal.device));
      journal.device = text && JSON.parse(text);
      journal.rounds = journal.rounds.filter(({ name }) => !isAnswered(journal, name));
    }),
});

const open = (store, round) =>
  Client.open(link, {
    survey,
    bundle: { round },
    storage: storageIn(store),
    maxEpsilon: Infinity, // The app chose this survey.
    allowUnprotected: survey.questions.map(({ id }) => id),
    allowPerRound: true,
    trustShuffler: true, // The app chose this link too.
    lifetimeBudget: lifetimeBudget ?? Infinity,
  });

/** No value may hold a report back, not even one that was recorded for another edition. */
function sendable(question, recorded) {
  try {
    question.toSend(recorded.value);
    return recorded.value;
  } catch {
    return noAnswer(question);
  }
}

/** Whether all was delivered. A kill at any point leaves the rest to the next call. */
export async function report(store) {
  const ended = await store.update(({ rounds }) => rounds.filter(({ stage }) => stage === "ended"));
  for (const { name, values } of ended) {
    const [client, recorded] = [await open(store, name), new Map(values)];
    const answers = client.questions.map((question) => [question.id, sendable(question, recorded.get(question.id))]);
    await client.submit(Object.fromEntries(answers));
  }
  const { queued, refused } = await (await open(store, null)).flush();
  return !queued && !refused.length;
}
