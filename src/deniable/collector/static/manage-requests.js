// What a page asks of its collector or shuffler, and the token that it asks with.

import { language, lookUp, say } from "./language.js";

export const surveyId = location.pathname.split("/").at(-2);

export const respondentsLink = new URL(`../${surveyId}`, location).href;

const api = new URL(`../../v1/surveys/${surveyId}`, location);

/** A value that outlives a reload, in this tab alone. Without storage it lasts until then. */
export function tabValue(name) {
  const key = `deniable-${name}:${api.pathname}`;
  let text = "";
  try {
    text = sessionStorage.getItem(key) ?? "";
  } catch {
    // Storage is turned off.
  }
  return {
    get: () => text,
    set(value) {
      text = value;
      try {
        sessionStorage.setItem(key, value);
      } catch {
        // Storage is turned off, or full.
      }
    },
  };
}

export const token = tabValue("token");

/** `code` is the server's own. It is "unreachable" where asking again may help. */
export class Failure extends Error {
  constructor({ code = "unreachable", message } = {}) {
    super(message);
    this.code = code;
  }

  get wording() {
    return lookUp("curator.failures")[this.code] ?? say("curator.failed", { reason: this.message });
  }
}

/**
 * Gives the reply's body `as` "json", a "blob" or an inert "document". The content security policy
 * lets no script parse HTML from a string; XMLHttpRequest parses it as it comes from the collector.
 */
export function request(path, { method = "GET", query = {}, body, as = "json", signal } = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const call = new XMLHttpRequest();
  call.open(method, `${api}${path}?${new URLSearchParams(given)}`);
  // No token has other characters, and a header could not carry them.
  call.setRequestHeader("Authorization", `Bearer ${token.get().replace(/[^!-~]/g, "?")}`);
  call.setRequestHeader("Content-Type", "application/json");
  call.onreadystatechange = () => {
    if (call.readyState === call.HEADERS_RECEIVED) call.responseType = call.status === 200 ? as : "json";
  };
  signal?.addEventListener("abort", () => call.abort());
  return new Promise((resolve, reject) => {
    call.onloadend = () => {
      if (call.status === 200 && call.response) resolve(call.response);
      else reject(new Failure(call.status < 429 ? call.response?.error : undefined));
    };
    call.send(body && JSON.stringify(body));
  });
}

/** The results in `format`, as the curator has chosen to view them. */
export const requestResults = (view, format, options) =>
  request("/results", { query: { ...view, format, lang: language }, ...options });
