// JavaScript replays the wire-format vectors. test_vectors.py does the same for Python.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { deniable, storageInMemory, vectors } from "./module.mjs";

const { Client, fromDict } = deniable;
const refused = { name: "DeniableError", code: /^(invalid_survey|newer_version)$/ };
const draws = (mechanism, answer) => Array.from({ length: 400 }, () => mechanism.decode(mechanism.randomize(answer)));

function open(survey, allowUnprotected = ["age", "sales"]) {
  globalThis.fetch = async () => Response.json(survey);
  const options = { storage: storageInMemory(), maxEpsilon: Infinity, allowUnprotected };
  return Client.open(`http://127.0.0.1/s/${survey.id}`, options);
}

test("the exports", () => assert.deepEqual(Object.keys(deniable), ["Client", "DeniableError", "fromDict"]));

for (const vector of vectors.mechanisms) {
  test(vector.name, () => {
    const mechanism = fromDict(vector.description);
    assert.equal(mechanism.fingerprint, vector.fingerprint);
    assert.equal(mechanism.epsilon, vector.epsilon ?? Infinity);
    assert.equal(mechanism.permanentEpsilon, vector.permanent_epsilon);
    assert.equal(mechanism.reportBits, vector.report_bits);
    for (const [report, meaning] of Object.entries(vector.reports)) assert.deepEqual(mechanism.decode(report), meaning);
    for (const report of vector.invalid_reports)
      assert.throws(() => mechanism.decode(report), { code: "impossible_report" });
    const sent = vector.answers.map((answer) => mechanism.randomize(answer, {}));
    if (vector.sent) assert.deepEqual(sent, vector.sent);
    else assert.ok(sent.every(mechanism.decode));
    for (const answer of vector.invalid_answers)
      assert.throws(() => mechanism.randomize(answer, {}), { code: "invalid_answer" });
  });
}

for (const { name, like, change } of vectors.invalid_descriptions) {
  const { description } = vectors.mechanisms.find((vector) => vector.name === like);
  test(name, () => assert.throws(() => fromDict({ ...description, ...change }), refused));
}

// The next descriptions have a p of almost 1, so their reports show where an answer goes.

test("the text hash", () => {
  const mechanism = fromDict(vectors.text_hash.description);
  for (const { answer, cells } of vectors.text_hash.cases) {
    const reports = draws(mechanism, answer);
    assert.equal(new Set(reports.map(([row]) => row)).size, cells.length);
    for (const [row, a, b] of reports) assert.equal((a * cells[row] + b) % 251, 0);
  }
});

test("the windows of numbers", () => {
  for (const { description, cases } of [vectors.number_windows, vectors.log_windows]) {
    const mechanism = fromDict(description);
    for (const { answer, points } of cases) {
      assert.deepEqual([...new Set(draws(mechanism, answer).flat())].sort(), points);
    }
  }
});

test("a logarithm that errs cannot move the window off the points", (context) => {
  const mechanism = fromDict(vectors.log_windows.description);
  for (const [error, points] of [[-50, [0, 1]], [50, [4, 5]]]) {
    context.mock.method(Math, "log", (number) => (number === 10000 ? 1 : error));
    assert.deepEqual([...new Set(draws(mechanism, 100).flat())].sort(), points);
  }
});

for (const { name, survey } of vectors.surveys) {
  test(name, async () => {
    const client = await open({ ...survey, epsilon: 0.01 });
    assert.equal(client.survey.fingerprint, survey.fingerprint);
    assert.equal(client.survey.epsilon, survey.epsilon);
  });
}

for (const { name, survey } of vectors.invalid_surveys) test(name, () => assert.rejects(open(survey), refused));

test("ticks, a number or a text go as answered only where that was agreed", async () => {
  const survey = JSON.parse(readFileSync(new URL("../fixtures/unprotected/resolved-survey-2.json", import.meta.url)));
  const exposed = ["tools", "hours", "rent", "comment"];
  assert.equal((await open(survey, exposed)).survey.epsilon, survey.epsilon);
  for (const name of exposed) {
    const others = exposed.filter((other) => other !== name);
    await assert.rejects(open(survey, others), { code: "unprotected" });
    const questions = survey.questions.map((entry) => (entry.id === name ? { ...entry, protect: true } : entry));
    await assert.rejects(open({ ...survey, questions }, others), { message: /protect does not fit/ });
  }
});

test("SHA-256 at every length around its blocks", () => {
  for (let length = 1; length <= 140; length++) {
    const description = { categories: ["", "x".repeat(length)], mechanism: "unary", p: "3/4", q: "1/4", version: 1 };
    assert.equal(
      fromDict(description).fingerprint,
      createHash("sha256").update(JSON.stringify(description)).digest("hex"),
    );
  }
});

test("of all recurrences, just those with a hyperplane's number of zeros are taken", () => {
  const accepted = [];
  for (let code = 0; code < 27; code++) {
    const recurrence = [code % 3, Math.floor(code / 3) % 3, Math.floor(code / 9)];
    const description = {
      version: 1,
      mechanism: "projective",
      categories: 13,
      field_size: 3,
      recurrence,
      p: "1/2",
      q: "7/24",
    };
    try {
      accepted.push(fromDict(description));
    } catch (error) {
      assert.equal(error.code, "invalid_survey");
    }
  }
  assert.equal(accepted.length, 8); // The irreducible cubics modulo 3.
  for (const mechanism of accepted) assert.equal(mechanism.decode("AA==").length, 4);
});

test("a repeated question is not randomized without a memory", () => {
  const { description, answers } = vectors.mechanisms.find(({ name }) => name === "repeated");
  assert.throws(() => fromDict(description).randomize(answers[0]), { code: "no_memory" });
});
