// Submits each set of answers to its survey with no collector, and prints the reports or the error.

import { json } from "node:stream/consumers";
import { deniable, storageInMemory } from "./module.mjs";

globalThis.fetch = () => Promise.reject(new TypeError("offline"));

async function outcome({ survey, answers }) {
  const allowUnprotected = survey.questions.map(({ id }) => id);
  const options = { survey, storage: storageInMemory(), maxEpsilon: 1000, allowUnprotected, allowPerRound: true };
  try {
    const client = await deniable.Client.open(`http://127.0.0.1/s/${survey.id}`, options);
    const { submission } = await client.submit(answers);
    const totals = client.questions.map(({ totalEpsilon }) => totalEpsilon);
    return { ...submission, totals, shown: client.shown(answers).map(({ id }) => id), link: client.survey.completionUrl };
  } catch ({ code, message }) {
    return { code, message };
  }
}

console.log(JSON.stringify(await Promise.all((await json(process.stdin)).map(outcome))));
