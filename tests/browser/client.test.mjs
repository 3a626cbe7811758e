// The client's promises, against a mock collector on loopback that fails and lies.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after, beforeEach, mock, test } from "node:test";
import { deniable, storageInMemory, storedRecord, surveyNamed } from "./module.mjs";

const { Client } = deniable;
const HOUR = 3_600_000;

// `reply(body)` gives [status, JSON, headers], or nothing to acknowledge.
let status, served, reply, down, posts, storage, clock;

const server = createServer(async (request, response) => {
  if (down) return request.socket.destroy();
  let answer = [status, served];
  if (request.method === "POST") {
    const body = await json(request);
    posts.push(body);
    answer = reply(body) ?? [200, { accepted: body.submissions.length, duplicates: 0 }];
  }
  response.writeHead(answer[0], answer[2]).end(JSON.stringify(answer[1]));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const link = `http://127.0.0.1:${server.address().port}/s/work`;
mock.method(Date, "now", () => clock);

beforeEach(() => {
  [served, reply, down, posts, storage] = [surveyNamed("wide"), () => {}, false, [], storageInMemory()];
  [status, clock] = [200, Date.parse("2031-05-10T12:00Z")];
});
after(() => server.close().closeAllConnections());

const open = (options, url = link) => Client.open(url, { storage, ...options });
const submit = async (answers, options) => (await open(options)).submit(answers);
const sent = () => posts.flatMap(({ submissions }) => submissions);
const distinct = (values) => new Set(values.map((value) => JSON.stringify(value))).size;
const refusal = (status, code) => [status, { error: { code, message: "No." } }];
const FOREIGN = [
  [403, "Log in to use this network."],
  [403, { error: "Forbidden" }],
  refusal(403, 403), // Google's gateways.
  refusal(404, "ResourceNotFound"), // Azure's.
  refusal(404, "not_found"),
  refusal(401, "unauthorized"),
  refusal(400, "invalid_request"),
  refusal(410, ["survey_closed"]),
  [200, { captive: true, round: "9" }],
  [200, { accepted: true, duplicates: null }],
];
const serve = (name, changes) => (served = { ...surveyNamed(name), ...changes });

test("a collector that lies about epsilon is refused", async () => {
  serve("costly", { epsilon: 0.1 });
  await assert.rejects(open(), { code: "epsilon_too_large", message: /11\.99999/ });
  serve("one question", { epsilon: 0.1 });
  await assert.rejects(open({ maxEpsilon: 1.0986 }), { code: "epsilon_too_large" });
  assert.equal((await open({ maxEpsilon: 1.0987 })).survey.epsilon, 1.0986122886681098);
  await assert.rejects(open({ maxEpsilon: NaN }), { code: "invalid_option" });
  serve("rounds", { round: "1" });
  await assert.rejects(open({ maxEpsilon: 2 }), { code: "epsilon_too_large" });
});

test("an unprotected question must be named", async () => {
  serve("partly protected");
  await assert.rejects(open({ allowUnprotected: ["sales"] }), { code: "unprotected", questions: ["age"] });
  await assert.rejects(open({ allowUnprotected: "age" }), { code: "invalid_option" });
  await submit({ sales: true, age: "old" }, { allowUnprotected: ["age"] });
  assert.equal(sent()[0].reports.age, "AQ==");
});

test("the survey must be the link's, and the shipped one", async () => {
  await assert.rejects(open({}, link.replace("work", "other")), { code: "invalid_survey" });
  await assert.rejects(open({ survey: surveyNamed("one question") }), { code: "survey_changed" });
});

test("the report is stored before it is sent, and the answer is not", async () => {
  let stored;
  reply = () => void (stored = [...storage.texts.values()].join());
  assert.equal((await submit({ job: 187 })).state, "sent");
  assert.ok(stored.includes(sent()[0].reports.job));
  assert.doesNotMatch(stored, /[:,["]187[,\]}"]/);
  assert.deepEqual(Object.keys(sent()[0]), ["id", "reports"]);
});

test("nothing is sent if it could not be stored", async () => {
  await assert.rejects(Client.open(link), { code: "no_storage" });
  const client = await open();
  storage.update = async (key, change) => {
    change(storage.texts.get(key));
    throw new Error("The disk is full.");
  };
  await assert.rejects(client.submit({ job: 1 }), { code: "no_storage" });
  assert.deepEqual(posts, []);
});

test("a bad answer draws nothing, and its error does not hold it", async () => {
  const client = await open();
  await assert.rejects(
    client.submit({ job: "secret" }),
    (error) => error.question === "job" && !error.message.includes("secret"),
  );
  for (const answers of [undefined, {}, { job: 1, jbo: 1 }, new Map([["job", 1]])])
    await assert.rejects(client.submit(answers), { code: "invalid_answer" });
  assert.equal((await client.status()).state, "unanswered");
});

test("a retry, a restart and a second answer all send the same bytes and id", async () => {
  reply = () => [200, "<html>Sign in to this network</html>"];
  const first = await submit({ job: 1 });
  clock += HOUR;
  const second = await submit({ job: 2 });
  assert.deepEqual([first.state, first.drew, second.state, second.drew], ["queued", true, "queued", false]);
  [reply, clock] = [() => {}, clock + HOUR];
  assert.equal((await (await open()).flush()).state, "sent");
  await submit({ job: 3 });
  assert.deepEqual([sent().length, distinct(sent())], [3, 1]);
});

test("a shipped survey makes a first launch work offline", async () => {
  down = true;
  await assert.rejects(open(), { code: "offline" });
  assert.equal((await submit({ job: 1 }, { survey: served })).state, "queued");
  const restarted = await open();
  down = false;
  assert.equal((await restarted.flush()).state, "sent");
});

test("offline from the start, a report goes into the first round that the device sees", async () => {
  [down, served] = [true, { ...surveyNamed("rounds"), round: "7" }];
  const client = await open({ survey: surveyNamed("rounds") });
  await client.submit({ job: 1 });
  down = false;
  await client.flush();
  assert.equal((await submit({ job: 1 })).drew, false);
  served.round = "8";
  await submit({ job: 1 });
  assert.deepEqual(
    sent().map(({ round }) => round),
    ["7", "8"],
  );
});

test("a day that was answered offline stays answered online", async () => {
  serve("rounds of ticks", { round: "2031-05-10" });
  down = true;
  await submit({ tools: [1] }, { survey: surveyNamed("rounds of ticks") });
  down = false;
  assert.equal((await submit({ tools: [1] })).drew, false);
  assert.deepEqual(
    sent().map(({ round }) => round),
    ["2031-05-10"],
  );
});

test("a changed survey is not answered again", async () => {
  await submit({ job: 1 });
  serve("one question");
  assert.equal((await (await open()).status()).state, "changed");
  await assert.rejects(submit({ sales: true }), { code: "survey_changed" });
  assert.equal(posts.length, 1);
});

test("429 and 5xx make it wait, for longer each time", async () => {
  reply = () => refusal(503, "database_unavailable");
  const client = await open();
  let { retryAt } = await client.submit({ job: 1 });
  for (const least of [1000, 2000, 4000]) {
    assert.ok(least <= retryAt - clock && retryAt - clock < 2 * least);
    const before = posts.length;
    await (await open()).flush();
    assert.equal(posts.length, before);
    clock = retryAt;
    ({ retryAt } = await client.flush());
  }
  [reply, clock] = [() => [429, {}, { "Retry-After": "600" }], retryAt];
  assert.ok((await client.flush()).retryAt >= clock + 600_000);
  [reply, clock] = [() => {}, clock - 24 * HOUR];
  assert.equal((await client.flush()).state, "sent", "a clock that is put back must not strand the queue");
});

test("a redirect is not followed", async () => {
  reply = () => [307, {}, { Location: "/elsewhere" }];
  assert.equal((await submit({ job: 1 })).state, "queued");
  assert.equal(posts.length, 1);
});

test("a 4xx that is not the collector's own error keeps the report queued", async () => {
  for (const foreign of FOREIGN) {
    [reply, clock] = [() => foreign, clock + HOUR];
    const { state, queued } = await submit({ job: 1 });
    assert.deepEqual([state, queued], ["queued", 1], JSON.stringify(foreign));
  }
  assert.equal(posts.length, FOREIGN.length);
});

test("what a proxy says in place of the survey counts as being offline", async () => {
  const shipped = surveyNamed("rounds");
  for ([status, served] of FOREIGN) {
    assert.equal((await submit({ job: 1 }, { survey: shipped })).state, "queued");
  }
  [status, served] = [200, { ...shipped, round: "7" }];
  await (await open()).flush();
  assert.deepEqual(
    sent().map(({ round }) => round),
    ["7"],
  );
});

async function queueUp(count) {
  const client = await open();
  down = true;
  for (let job = 0; job < count; job++) {
    await client.submit({ job });
    await client.forget();
  }
  down = false;
  return Promise.all(Array.from({ length: 8 }, () => open()));
}

test("tabs that flush together send each submission once", async () => {
  const tabs = await queueUp(60);
  const ends = await Promise.all(tabs.map((tab) => tab.flush()));
  assert.deepEqual([sent().length, distinct(sent()), ends.some(({ queued }) => queued)], [60, 60, false]);
});

test("tabs that fail together pause once", async () => {
  const tabs = await queueUp(101);
  reply = () => refusal(503, "overloaded");
  const ends = await Promise.all(tabs.map((tab) => tab.flush()));
  assert.equal(posts.length, 3);
  assert.ok(ends.every(({ retryAt }) => retryAt - clock < 2000));
});

test("what a closed tab was sending goes with the next flush", async () => {
  const [closing, other] = await queueUp(2);
  let left;
  reply = () => void (left ??= [...storage.texts][0]);
  await closing.flush();
  storage.texts.set(...left); // As it stood while the request was under way.
  const flushing = other.flush();
  assert.equal((await other.status()).queued, 2);
  clock += 3000;
  assert.deepEqual([(await flushing).queued, sent().length, distinct(sent())], [0, 4, 2]);
});

test("another 4xx is reported and dropped, and the same bytes can go with a better invitation", async () => {
  reply = ({ submissions }) => (submissions[0].invitation === "good" ? undefined : refusal(403, "unknown_invitation"));
  const { state, error, queued } = await (await open({}, `${link}#invitation=bad`)).submit({ job: 1 });
  assert.deepEqual([state, error.code, queued], ["refused", "unknown_invitation", 0]);
  assert.equal((await (await open({}, `${link}#invitation=good`)).submit()).state, "sent");
  assert.equal(distinct(sent().map(({ id, reports }) => [id, reports])), 1);
});

test("forgetting keeps what is queued, and one refusal does not sink the rest", async () => {
  const client = await open();
  down = true;
  const ids = [];
  for (const job of [1, 2, 3]) {
    ids.push((await client.submit({ job })).submission.id);
    await client.forget();
  }
  const accepted = [];
  down = false;
  reply = ({ submissions }) =>
    submissions.some(({ id }) => id === ids[1])
      ? refusal(422, "impossible_report")
      : void accepted.push(submissions[0].id);
  const { state, queued, refused } = await client.flush();
  assert.deepEqual([state, queued, refused.length, accepted], ["unanswered", 0, 1, [ids[0], ids[2]]]);
});

test("a full queue drops its oldest, and says so", async () => {
  reply = () => refusal(503, "overloaded");
  const oldest = await open({ respondent: "first" });
  await oldest.submit({ job: 1 });
  const [[key, text]] = storage.texts;
  const record = JSON.parse(text);
  record.queue.push(...Array.from({ length: 999 }, (_, name) => ({ ...record.queue[0], name })));
  storage.texts.set(key, JSON.stringify(record));
  assert.equal((await submit({ job: 1 })).queued, 1000);
  assert.equal((await oldest.status()).error.code, "queue_full");
});

test("a closed survey draws nothing", async () => {
  served.closed = true;
  await assert.rejects(submit({ job: 1 }), { code: "survey_closed" });
});

test('ask = "one" draws before any answer is read, and keeps the draw', async () => {
  serve("ask one");
  const drawn = new Set();
  for (let respondent = 0; respondent < 110; respondent++) {
    const [first, reloaded] = [await open({ respondent }), await open({ respondent })];
    const [{ id }, ...rest] = first.questions;
    assert.deepEqual([reloaded.questions[0].id, rest], [id, []]);
    if (!drawn.has(id)) assert.deepEqual(Object.keys((await first.submit({ [id]: true })).submission.reports), [id]);
    if (drawn.add(id).size === 5) return;
  }
  assert.fail("some question is never drawn");
});

test("invented rounds get no fresh noise", async () => {
  await submit({ job: 1 });
  served.round = "2";
  assert.equal((await submit({ job: 1 })).drew, false);
  served.rounds = "manual";
  await assert.rejects(open(), { code: "invalid_survey" });
});

test("each distinct answer costs once, up to a budget that the collector cannot reset", async () => {
  const inRound = (round, job) => (serve("rounds", { round: String(round) }), submit({ job }));
  const costs = [];
  for (const [round, job] of [5, 5, 6, 5].entries())
    costs.push(Math.round((await inRound(round + 1, job)).lifetimeEpsilon));
  assert.deepEqual(costs, [4, 4, 8, 8]);
  assert.equal(distinct(sent().map(({ reports }) => reports)), 4);
  await assert.rejects(inRound(5, 7), { code: "budget_spent" });
  serve("rounds of ticks");
  await assert.rejects(submit({ tools: [] }), { code: "survey_changed" });
  await assert.rejects(inRound(6, 7), { code: "budget_spent" });
  assert.equal((await inRound(6, 6)).state, "sent");
  assert.equal(posts.length, 5);
});

test("days come from the device, and a repeated tick-all keeps to the options first drawn", async () => {
  serve("rounds of ticks", { round: "2031-05-09" });
  const client = await open();
  await client.submit({ tools: [] });
  for (const round of ["2040-01-01", "2040-01-02"]) {
    served.round = round;
    await submit({ tools: [...Array(100).keys()] });
  }
  assert.deepEqual(
    sent().map(({ round }) => round),
    ["2031-05-09", "2031-05-10"],
  );
  assert.equal(distinct(sent().map(({ reports }) => client.questions[0].mechanism.decode(reports.tools)[0][0])), 1);
});

test("a collector cannot pass its refusal off as the device's own", async () => {
  status = 403;
  for (const code of ["no_storage", "unprotected", "epsilon_too_large", "offline"]) {
    served = { error: { code } };
    await assert.rejects(open(), { code: "refused" });
  }
  [status, served] = refusal(404, "unknown_survey");
  await assert.rejects(open(), { code: "unknown_survey" });
});

test("a collector cannot turn days into rounds that it numbers itself", async () => {
  const daily = serve("rounds of ticks");
  await submit({ tools: [] });
  for (const changes of [{ rounds: "manual", round: "1" }, { rounds: null }]) {
    serve("rounds of ticks", changes);
    await assert.rejects(open({ survey: daily, respondent: "new" }), { code: "survey_changed" });
    assert.equal((await (await open()).status()).state, "changed");
    await assert.rejects(submit({ tools: [] }), { code: "survey_changed" });
  }
  assert.equal(posts.length, 1);
});

test("a client that outlives `forget` keeps its question, and every question is paid for", async () => {
  const [{ mechanism }] = surveyNamed("rounds").questions;
  const ids = [..."abcdefgh"];
  const meaning = Object.fromEntries(ids.map((id) => [id, { mechanism, protect: true }]));
  const sorted = (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const text = JSON.stringify({ ask: "one", id: "work", questions: meaning }, sorted);
  const fingerprint = createHash("sha256").update(text).digest("hex");
  serve("rounds", { ask: "one", fingerprint, questions: ids.map((id) => ({ id, ...meaning[id] })), round: "1" });
  const answer = (client) => client.submit({ [client.questions[0].id]: 5 });
  const stale = await open();
  for (let person = 0; person < 5; person++) {
    await stale.forget();
    await answer(stale);
    assert.equal((await open()).questions[0].id, stale.questions[0].id);
  }
  served.round = "2";
  let other;
  do await stale.forget();
  while ((other = await open()).questions[0].id === stale.questions[0].id);
  await answer(stale);
  assert.equal(Math.round((await answer(other)).lifetimeEpsilon), 8);
});

test("without rounds, a repeated question leaves no memory of its answer", async () => {
  serve("rounds", { rounds: null });
  assert.equal(Math.round((await submit({ job: 5 })).lifetimeEpsilon), 4);
  assert.deepEqual(JSON.parse([...storage.texts.values()][0]).people[0].memories, []);
});

test("one submission can be let past the budget", async () => {
  const inRound = (round) => (serve("rounds", { round }), open({ lifetimeBudget: 5 }));
  await (await inRound("1")).submit({ job: 1 });
  const client = await inRound("2");
  await assert.rejects(client.submit({ job: 2 }), { code: "budget_spent" });
  await assert.rejects(client.submit({ job: 2 }, { lifetimeBudget: NaN }), { code: "invalid_option" });
  const { state, lifetimeBudget } = await client.submit({ job: 2 }, { lifetimeBudget: 9 });
  assert.deepEqual([state, lifetimeBudget], ["sent", 5]);
});

test("a record of version 1 opens, and a newer one is left alone", async () => {
  const text = JSON.stringify(storedRecord);
  const key = `${new URL(link).origin} work`;
  storage.texts.set(key, text);
  serve("rounds", { round: "2" });
  const { state, lifetimeEpsilon } = await submit({ job: 5 });
  assert.deepEqual([state, Math.round(lifetimeEpsilon), sent()[0]], ["sent", 4, storedRecord.queue[0].submission]);
  storage.texts.set(key, '{"version":3}');
  await assert.rejects(open(), { code: "newer_version" });
  assert.equal(storage.texts.get(key), '{"version":3}');
});

const CODE = "0123456789abcdef".repeat(2);
const storedPeople = () => JSON.parse([...storage.texts.values()][0]).people;
const invited = (code, session) => open({ collectorPage: { session } }, `${link}#invitation=${code}`);

test("an invitation survives what mail programs do to a link", async () => {
  const broken = `${CODE.slice(0, 9)}%0D%0A${CODE.slice(9)}`;
  const mangled = [`${CODE}.`, `${CODE}%3E),`, `${CODE}。`, `${CODE}?utm=1`, CODE.toUpperCase(), broken];
  for (const code of [...mangled, `${CODE}0`, "Other-Code."]) await (await invited(code, {})).submit({ job: 1 });
  assert.deepEqual(
    sent().map(({ invitation }) => invitation),
    [...mangled.map(() => CODE), `${CODE}0`, "Other-Code."],
  );
});

test("only the collector's own verdict fails the check of an invitation", async () => {
  served.invitations = true;
  assert.equal((await (await open()).checkInvitation()).code, "invitation_required");
  const client = await invited(CODE);
  for (const other of [...FOREIGN, refusal(429, "rate_limited"), refusal(404, "unknown_round")]) {
    reply = () => other;
    assert.equal(await client.checkInvitation(), undefined);
  }
  reply = () => refusal(403, "invitation_used");
  assert.equal((await client.checkInvitation()).code, "invitation_used");
  assert.deepEqual(posts.at(-1), { invitation: CODE, round: null });
});

test("with a new invitation in a new round, the same person keeps their noise", async () => {
  serve("rounds", { round: "1" });
  await submit({ job: 5 });
  assert.equal(await (await invited(CODE)).takeOver(), false);
  served.round = "2";
  const client = await invited(CODE);
  assert.equal((await client.status()).answeredBefore, true);
  assert.equal(await client.takeOver(), true);
  const { lifetimeEpsilon, answeredBefore } = await client.submit({ job: 5 });
  assert.deepEqual([Math.round(lifetimeEpsilon), answeredBefore, storedPeople().length], [4, false, 1]);
  assert.ok(![...storage.texts.values()].join().includes(CODE));
});

test("a session stores only its queue, and learns what another tab did with it", async () => {
  await submit({ job: 1 }, { respondent: "shared" }); // As the first release's page left it.
  const [client, other] = [await open({ collectorPage: { session: {} } }), await open()];
  down = true;
  const [{ state }] = await Promise.all([client.submit({ job: 2 }), client.status()]);
  assert.deepEqual([state, storedPeople().map(({ name }) => name)], ["queued", []]);
  down = false;
  await other.flush();
  assert.equal((await client.flush()).state, "sent");
  assert.deepEqual([sent().length, distinct(sent())], [3, 2]);
});

test("a delivered unprotected answer is erased for the collector's page, and otherwise kept", async () => {
  serve("partly protected");
  for (const [collectorPage, kept] of [
    [undefined, ["age", "sales"]],
    [{}, ["sales"]],
  ]) {
    storage = storageInMemory();
    const { submission } = await submit({ sales: true, age: "old" }, { allowUnprotected: ["age"], collectorPage });
    assert.deepEqual(submission, sent().at(-1));
    assert.deepEqual(Object.keys(storedPeople()[0].turns[0].submission.reports).sort(), kept);
  }
});

test("what only the collector's page needs is not offered to others", async () => {
  const client = await open();
  assert.deepEqual(["takeOver" in client, "answeredBefore" in (await client.status())], [false, false]);
});

test("a completion link that cannot be followed is left out", async () => {
  for (const completion_url of ["https://", "https://a.example:7F3A/", "http://[x", "javascript:1", ["https://a"]]) {
    serve("wide", { completion_url });
    assert.equal((await open()).survey.completionUrl, "");
  }
});
