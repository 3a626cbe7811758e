// The client with a shuffler, against a mock of `fetch`. test_shuffling.py gives the surveys and keys.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { beforeEach, mock, test } from "node:test";
import { deniable, storageInMemory } from "./module.mjs";
import { openReports } from "./opening.mjs";

const { surveys, secret, otherKey } = await json(process.stdin);
const KEY = surveys.once.public_key;
const ANSWERS = { a: true, b: false };
const DAY = 86_400_000;

// `served` is nothing while the host is down. `reply(body)` gives a Response, or nothing to acknowledge.
let served, reply, posts, storage, clock;

mock.method(Date, "now", () => clock);
globalThis.fetch = async (_, { body }) => {
  if (!served) throw new TypeError("offline");
  if (!body) return Response.json(served);
  posts.push(JSON.parse(body));
  return reply() ?? Response.json({ accepted: posts.at(-1).submissions.length, duplicates: 0 });
};
const serve = (name, changes) => (served = { ...surveys[name], served_by: "shuffler", ...changes });
beforeEach(() => {
  serve("once");
  [reply, posts, storage, clock] = [() => {}, [], storageInMemory(), Date.parse("2031-05-10T12:00Z")];
});

const open = (options, origin = "https://mix.test") =>
  deniable.Client.open(`${origin}/s/work`, { storage, trustShuffler: true, allowPerRound: true, ...options });
const submit = async (options) => (await open(options)).submit(ANSWERS);
const opened = ({ fingerprint, submissions }) => openReports(secret, KEY, fingerprint, submissions[0]);
const refuse = (status, code) => () => Response.json({ error: { code } }, { status });
const loseReply = () => assert.fail("The reply is lost.");

test("what is sent is the receipt's reports, sealed to the survey and the round", async () => {
  for (const name of ["once", "daily"]) {
    [storage, posts] = [storageInMemory(), []];
    serve(name);
    const { state, submission } = await submit();
    assert.equal(state, "sent");
    assert.deepEqual(await opened(posts[0]), submission.reports);
    assert.deepEqual(Object.keys(submission.reports), ["a", "b"]);
  }
  assert.equal(posts[0].submissions[0].round, "2031-05-10");
  posts[0].submissions[0].round = "2031-05-11";
  await assert.rejects(opened(posts[0]), { name: "OperationError" });
});

test("two tabs and a retry send the same bytes", async () => {
  reply = loseReply;
  const tabs = [await open(), await open()];
  const slow = mock.method(crypto.subtle, "exportKey", async (...given) => {
    slow.mock.restore();
    clock += 5000; // The first tab's claim lapses while it seals.
    await tabs[1].flush();
    return crypto.subtle.exportKey(...given);
  });
  assert.equal((await tabs[0].submit(ANSWERS)).state, "queued");
  reply = () => {};
  assert.equal((await submit()).state, "sent");
  assert.deepEqual(posts, Array(3).fill(posts[0]));
});

test("a report that a closed tab left unsealed is sealed by whoever sends it", async () => {
  const client = await open();
  const broken = mock.method(crypto.subtle, "generateKey", () => assert.fail("The tab is closed."));
  await assert.rejects(client.submit(ANSWERS), /closed/);
  broken.mock.restore();
  const { submission } = await client.status();
  const { version, queue } = JSON.parse([...storage.texts.values()][0]);
  assert.deepEqual([version, queue[0].submission, posts], [2, { id: submission.id }, []]);
  await client.forget();
  serve("local");
  clock += 5000;
  await (await open()).flush();
  assert.deepEqual(await opened(posts[0]), submission.reports);
});

test("a refused report is sealed again, also under a later edition that has no shuffler", async () => {
  for (const [status, code] of [
    [403, "shuffler_only"],
    [409, "copied_report"],
  ]) {
    reply = refuse(status, code);
    const { state, error, queued } = await submit();
    assert.deepEqual([state, error.code, queued], ["refused", code, 0]);
  }
  reply = () => {};
  const { submission } = await submit({ survey: serve("local") });
  assert.equal(posts.length, 3);
  for (const post of posts) assert.deepEqual(await opened(post), submission.reports);
});

test("a record of version 2 opens, with one report sealed and one not yet", async () => {
  const text = readFileSync(new URL("../fixtures/browser/device-record-2.json", import.meta.url), "utf8");
  const { survey, queue } = JSON.parse(text);
  storage.texts.set("https://mix.test work", text);
  served = survey;
  const { state, lifetimeEpsilon, submission } = await (await open({ respondent: "unsealed" })).flush();
  assert.deepEqual([state, lifetimeEpsilon], ["sent", 1]);
  const [first, second] = posts[0].submissions;
  assert.deepEqual(first, queue[0].submission);
  assert.deepEqual(await opened({ ...posts[0], submissions: [second] }), submission.reports);
});

test("a shared computer seals too", async () => {
  const { submission } = await submit({ collectorPage: { session: {} } });
  assert.deepEqual(await opened(posts[0]), submission.reports);
});

test("the first key is pinned, and outlasts forget", async () => {
  await (await open()).forget();
  serve("once", { public_key: otherKey });
  await assert.rejects(open(), { code: "survey_changed", message: /public_key/ });
  served = undefined;
  const client = await open();
  const { submission } = await client.submit(ANSWERS);
  serve("once", { public_key: otherKey });
  await assert.rejects(client.flush(), { code: "survey_changed" });
  serve("once");
  clock += 5000;
  await client.flush();
  assert.deepEqual([posts.length, await opened(posts[0])], [1, submission.reports]);
});

test("only the app changes the key", async () => {
  serve("once", { public_key: otherKey });
  await assert.rejects(open({ survey: surveys.once }), { code: "survey_changed" });
  await open();
  serve("once");
  await submit({ survey: surveys.once });
  await opened(posts[0]);
});

test("a submission names the key that it was sealed to, although the app has since shipped another", async () => {
  served = undefined;
  await submit({ survey: { ...surveys.once, public_key: otherKey } });
  serve("once");
  reply = refuse(409, "wrong_key");
  const { state, queued } = await (await open({ survey: surveys.once })).flush();
  assert.deepEqual([state, queued], ["refused", 0]);
  await submit({ survey: surveys.once });
  assert.deepEqual(
    posts.map(({ submissions }) => submissions[0].public_key),
    [otherKey, otherKey],
  );
});

test("a shipped survey without a key takes the first that is served", async () => {
  const survey = { ...surveys.once, public_key: undefined };
  served = undefined;
  await assert.rejects(open({ survey }), { code: "offline" });
  serve("once");
  await open({ survey });
  serve("once", { public_key: otherKey });
  await assert.rejects(open({ survey }), { code: "survey_changed" });
  served = undefined;
  assert.equal((await open({ survey })).survey.publicKey, KEY);
});

test("a key that is absent, misspelled or off the curve is refused, and not pinned", async () => {
  for (const public_key of [undefined, "", 7, [KEY], KEY.slice(0, -1), `${KEY}\n`, `BA${"A".repeat(85)}=`]) {
    serve("once", { public_key });
    await assert.rejects(open(), { code: "invalid_survey", message: /public_key/ });
  }
  serve("once");
  await open();
});

test("nothing goes to the collector's own link, not even what was answered offline", async () => {
  const survey = serve("once", { served_by: "collector" });
  await assert.rejects(open(), { code: "wrong_host", message: /shuffler's link/ });
  served = undefined;
  const client = await open({ survey });
  assert.equal((await client.submit(ANSWERS)).state, "queued");
  served = survey;
  await assert.rejects(client.flush(), { code: "wrong_host" });
  assert.deepEqual([posts, (await client.status()).queued], [[], 1]);
});

test("it needs https or loopback, and WebCrypto", async (t) => {
  for (const host of ["localhost:80", "127.0.0.2", "[::1]"]) await open({}, `http://${host}`);
  for (const host of ["mix.test", "localhost.mix.test", "127.0.0.1.mix.test"])
    await assert.rejects(open({}, `http://${host}`), { code: "insecure_link" });
  t.mock.getter(globalThis, "crypto", () => ({}));
  await assert.rejects(open(), { code: "insecure_link", message: /WebCrypto/ });
});

test("the local epsilon is judged unless the shuffler is trusted, and its delta is small", async () => {
  for (const trustShuffler of [undefined, "true", 1])
    await assert.rejects(open({ trustShuffler, maxEpsilon: 1 }), {
      code: "epsilon_too_large",
      message: /trustShuffler: true/,
    });
  await assert.rejects(open({ maxEpsilon: 0.99 }), { code: "epsilon_too_large", epsilon: 1 });
  assert.equal((await submit({ maxEpsilon: 1 })).lifetimeEpsilon, 1);
  const { lifetimeEpsilon } = await submit({ trustShuffler: false, respondent: "other" });
  assert.equal(lifetimeEpsilon.toFixed(9), served.epsilon.toFixed(9));
  serve("loose");
  await assert.rejects(open({ maxEpsilon: 1 }), { code: "epsilon_too_large", message: /delta/ });
  assert.equal((await submit({ respondent: "third" })).lifetimeEpsilon.toFixed(9), served.epsilon.toFixed(9));
});

test("three rounds at 0.1 fit in a budget of 0.3, and a fourth does not", async () => {
  serve("daily");
  for (let day = 0; day < 3; day++, clock += DAY) await submit({ lifetimeBudget: 0.3 });
  await assert.rejects(submit({ lifetimeBudget: 0.3 }), { code: "budget_spent" });
  assert.equal(posts.length, 3);
});
