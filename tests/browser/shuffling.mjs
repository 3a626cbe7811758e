// For test_shuffling.py: the accountant's deltas, the verdicts on surveys, and sealing.

import { json } from "node:stream/consumers";
import { centralDelta } from "../../src/deniable/browser/accountant.js";
import { readSurvey } from "../../src/deniable/browser/survey.js";
import { exchange } from "./opening.mjs";

const { mixes = [], surveys = [], exchanges = [] } = await json(process.stdin);

function verdict(document) {
  try {
    return readSurvey(document).shuffler;
  } catch (error) {
    return `${error.code}: ${error.message}`;
  }
}

const deltas = mixes.map(([piles, crowd, epsilon]) => centralDelta(piles, crowd, epsilon));
const exchanged = await Promise.all(exchanges.map(exchange));
console.log(JSON.stringify({ deltas, verdicts: surveys.map(verdict), exchanged }));
