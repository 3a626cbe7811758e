// Requests to the collector. They carry no cookie and no referrer, and follow no redirect.

import { SURVEY_FORMAT } from "./survey.js";

const TIMEOUT_MS = 10_000;
// The collector's verdicts on a survey or a submission, each with the status that it comes with.
// Gateways send errors of the same shape, even `not_found` and `unauthorized`, which judge neither.
const REFUSALS = {
  400: ["malformed_json"],
  403: ["invitation_required", "unknown_invitation", "invitation_used", "shuffler_only"],
  404: ["unknown_survey", "unknown_round"],
  409: ["wrong_fingerprint", "copied_report", "wrong_key"],
  410: ["survey_closed", "round_closed"],
  413: ["body_too_large", "batch_too_large"],
  422: ["invalid_request", "impossible_report"],
};

/** The reply's status, headers and JSON. Status 0 means that there was none. */
export async function request(url, body, timeout = TIMEOUT_MS) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const anonymous = { credentials: "omit", referrerPolicy: "no-referrer", redirect: "error", cache: "no-store" };
  try {
    const response = await fetch(url, { ...post, ...anonymous, signal: AbortSignal.timeout?.(timeout) });
    return { status: response.status, headers: response.headers, json: await response.json().catch(() => null) };
  } catch {
    return { status: 0 };
  }
}

export const isDenied = ({ status }) => status >= 400 && status < 500 && status !== 408 && status !== 429;

/** The collector's own error, if the reply is one: not a cut-off reply, nor a proxy's page. */
export function refusalIn({ status, json }) {
  const { code, message = `The collector answered ${status}.` } = json?.error ?? {};
  return REFUSALS[status]?.includes(code) ? { code, message: String(message) } : undefined;
}

/** The survey's document, if the reply is one. A network's login page is a 200 too. */
export const surveyIn = ({ status, json }) => (status === 200 && json?.format === SURVEY_FORMAT ? json : undefined);

/** Whether the collector has counted all of `count` submissions. */
export function acknowledges({ status, json }, count) {
  const counts = [json?.accepted, json?.duplicates];
  return status === 200 && counts.every((n) => Number.isInteger(n) && n >= 0) && counts[0] + counts[1] === count;
}
