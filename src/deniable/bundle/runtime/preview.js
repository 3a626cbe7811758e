// What an app shows a person who asks what it will report.

import { trustedEpsilon } from "./device/limits.js";
import { readSurvey } from "./device/survey.js";
import { isAnswered, queueOf, turnsOf } from "./journal.js";
import { lifetimeBudget, link, survey } from "./pinned.js";

const roundedUp = (epsilon) => Math.ceil((epsilon * 1000).toFixed(6)) / 1000;

const twoParties = ({ epsilon, delta, crowd }, local) => [
  `Reports go sealed to a shuffler, ${new URL(link).origin}, which sees who takes part.`,
  `The collector gets them only mixed, from ${crowd.toLocaleString("en")} devices or more.`,
  `Against the collector, a report has a central epsilon of ${roundedUp(epsilon)} (delta ${delta}).`,
  `If the two work together, or the crowd is made up, only its local epsilon of ${roundedUp(local)} holds.`,
];

export function previewOf(journal, current, problem) {
  const { questions, epsilon, budgetPer, shuffler } = readSurvey(survey);
  const round = journal.rounds.find(({ name }) => name === current);
  const lines = [];
  if (round?.stage === "open") {
    const values = new Map(round.values);
    lines.push(`Recorded for ${current}, to be sent after it ends:`);
    for (const { id, protect } of questions)
      lines.push(
        `  ${id}: ${JSON.stringify(values.get(id)?.value) ?? "nothing"}${protect ? "" : " (sent without noise)"}`,
      );
  } else {
    lines.push(
      `${current} ${round?.stage || isAnswered(journal, current) ? "has ended" : "has had no start"} on this device.`,
    );
  }
  if (questions.some(({ protect }) => protect)) {
    const spent = roundedUp(journal.device?.people[0]?.spent ?? 0);
    const limit = lifetimeBudget ? `of at most ${lifetimeBudget}` : "with no limit";
    if (shuffler) {
      const kind = trustedEpsilon({ shuffler }, { trustShuffler: true }) ? "Central" : "Local";
      lines.push(...twoParties(shuffler, epsilon), `${kind} epsilon spent so far: ${spent}, ${limit}.`);
    } else lines.push(`A report has epsilon ${roundedUp(epsilon)}. Spent so far: ${spent}, ${limit}.`);
    if (budgetPer === "lifetime")
      lines.push("An answer that is new to this device adds its permanent epsilon to that.");
  }
  const [queued, refusal] = [queueOf(journal).length, turnsOf(journal).at(-1)?.error];
  if (queued) lines.push(`Not yet delivered: ${queued} ${queued > 1 ? "reports" : "report"}.`);
  if (refusal) lines.push(`The last report was dropped. ${refusal.message}`);
  if (problem) lines.push(`A call failed: ${problem}`);
  return lines.map((line) => line.replace(/\p{Cc}/gu, "?")).join("\n"); // A collector's words may reach a terminal.
}
