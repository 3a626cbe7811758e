// A survey's link, and what it names.

import { fail } from "./errors.js";

/** `api` is the survey's address at the collector, and `key` names its record on the device. */
export function readLink(link) {
  const url = new URL(link, globalThis.location);
  const [, prefix, id] =
    /^(.*)\/s\/([\w.-]+)\/?$/.exec(url.pathname) ??
    fail("invalid_option", "Give the survey's link, which ends in /s/ and its id.");
  return {
    id,
    api: `${url.origin}${prefix}/v1/surveys/${id}`,
    key: `${url.origin} ${id}`,
    invitation: codeIn(new URLSearchParams(url.hash.slice(1)).get("invitation")),
  };
}

/** A collector's codes are 32 hex digits. Mail programs add punctuation, break lines and change case. */
function codeIn(text) {
  const [, code] = /^\W*([\da-f]{32})(?![\da-z])/i.exec(text?.replace(/\s/g, "")) ?? [];
  return code?.toLowerCase() ?? text ?? undefined;
}
