// Editions and budgets per round, against a mock collector. test_editions.py gives it the surveys.

import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { beforeEach, mock, test } from "node:test";
import { deniable, storageInMemory } from "./module.mjs";

const { first, second, third, edited, fresh, numbered } = await json(process.stdin);
const DAY = 86_400_000;
let served, down, posts, storage, clock;

mock.method(Date, "now", () => clock);
globalThis.fetch = async (url, { body }) => {
  if (down) throw new TypeError("offline");
  if (!body) return Response.json(served.at((new URL(url).searchParams.get("edition") ?? 0) - 1));
  posts.push(JSON.parse(body));
  return Response.json({ accepted: posts.at(-1).submissions.length, duplicates: 0 });
};
beforeEach(() => {
  [served, down, posts, storage, clock] = [[first], false, [], storageInMemory(), Date.parse("2031-05-07T12:00Z")];
});

const open = (options) => deniable.Client.open("http://127.0.0.1/s/work", { storage, ...options });
async function after(days, options, job = 1) {
  clock += days * DAY;
  const client = await open(options);
  return client.submit(Object.fromEntries(client.questions.map(({ id }) => [id, job])));
}
const spent = ({ lifetimeEpsilon }) => Math.round(lifetimeEpsilon);
const editionsSent = () =>
  posts.map(({ fingerprint }) => 1 + [first, second, third].findIndex((one) => one.fingerprint === fingerprint));
function rewrite(change) {
  const [[key, text]] = storage.texts;
  const record = JSON.parse(text);
  change(record, record.people[0]);
  storage.texts.set(key, JSON.stringify(record));
}

test("a collector cannot move a device to another edition", async () => {
  await after(0);
  served = [first, second];
  await after(1);
  await after(0, { respondent: "new" });
  await after(1); // The stored survey is now the other respondent's.
  await after(0, { respondent: "pinned", survey: first });
  assert.deepEqual(editionsSent(), [1, 1, 2, 1, 1]);
  await open({ respondent: "new" });
  served = [edited, second];
  await assert.rejects(after(1), { code: "survey_changed" });
});

test("an app can, and memory and spending carry over", async () => {
  served = [first, second, third];
  const costs = [];
  for (const survey of [first, second, third, first]) costs.push(spent(await after(1, { survey })));
  assert.deepEqual(costs, [3, 5, 9, 9]);
  assert.deepEqual(editionsSent(), [1, 2, 3, 1]);
  await assert.rejects(after(1, { survey: third }, 2), { code: "budget_spent" });
  served = [edited];
  await assert.rejects(after(1, { survey: edited }), { code: "survey_changed" });
});

test("a round is answered once whatever the edition, and each edition's queue goes in one request", async () => {
  down = true;
  for (const days of [0, 1, 1]) await after(days, { survey: first });
  assert.equal((await after(0, { survey: second })).drew, false);
  await after(1, { survey: second });
  [down, served] = [false, [first, second]];
  await after(1, { survey: second });
  assert.deepEqual(
    [editionsSent(), posts.map(({ submissions }) => submissions.length)],
    [
      [1, 2],
      [3, 2],
    ],
  );
});

test("a refused submission goes again under its own edition", async () => {
  await after(0);
  rewrite((_, person) => (person.turns[0].state = "refused"));
  served = [first, second];
  await after(0, { survey: second });
  assert.deepEqual(posts[1], posts[0]);
});

test("a memory that names no mechanism is kept for the one that it was drawn with, and for no other", async () => {
  for (const [survey, isSurveyKept, cost] of [
    [second, true, 5],
    [third, true, 7],
    [third, false, 7],
  ]) {
    [served, storage] = [[first, second, third], storageInMemory()];
    await after(1, { survey: first });
    rewrite((record, person) => delete person.memories[0].mechanism && !isSurveyKept && delete record.survey);
    assert.deepEqual([spent(await after(1, { survey })), spent(await after(1, { survey }))], [cost, cost]);
  }
});

test("a budget per round needs the app's leave, and rounds that a collector cannot invent", async () => {
  served = [fresh];
  await assert.rejects(open(), { code: "per_round" });
  served = [numbered];
  await assert.rejects(open({ allowPerRound: true }), { code: "invalid_survey" });
  for (const round of ["2031-W20", "2031-W18", "2040-W01"]) {
    served = [{ ...fresh, round }];
    await after(0, { allowPerRound: true });
  }
  assert.deepEqual(
    posts.map(({ submissions }) => submissions[0].round),
    ["2031-W19"],
  );
});

test("every round is charged, and only a budget that the app sets binds", async () => {
  served = [fresh];
  const costs = [];
  for (let week = 0; week < 5; week++) costs.push(spent(await after(7, { allowPerRound: true })));
  assert.deepEqual(costs, [3, 6, 9, 12, 15]);
  assert.equal((await after(-14, { allowPerRound: true })).drew, false);
  await assert.rejects(after(21, { allowPerRound: true, lifetimeBudget: 17 }), { code: "budget_spent" });
  [served, storage] = [[first], storageInMemory()];
  assert.equal((await after(0, { allowPerRound: true })).lifetimeBudget, 10);
});
