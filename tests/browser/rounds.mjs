// Prints the names of the calendar rounds that hold the given Unix times.

import { json } from "node:stream/consumers";
import { MOST_IN_A_YEAR, roundAt } from "../../src/deniable/browser/rounds.js";

const times = await json(process.stdin);
const names = [...MOST_IN_A_YEAR.keys()].map((kind) => [kind, times.map((time) => roundAt(kind, 1000 * time))]);
console.log(JSON.stringify(Object.fromEntries(names)));
