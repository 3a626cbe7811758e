// The pieces that the curator's and the operator's pages are built from.

import { Failure } from "./manage-requests.js";
import { language, say } from "./language.js";
import { fill, html, notice } from "./page.js";

export const field = (label, control) => html("label.field", html("span", label), control);

export const task = (title, hint, ...content) => [html("h3", title), html("p.muted.small", hint), content];

/**
 * A function that gives one lasting element, filled by `build` with its arguments. It is filled
 * again only when they or the language change, so a refresh leaves an open list or a selection alone.
 * An argument may be another region's element, whose own changes do not count.
 */
export function region(tag, build) {
  const element = html(tag);
  let drawn;
  return (...inputs) => {
    const wanted = JSON.stringify([language, inputs]);
    if (wanted !== drawn) fill(element, build(...inputs));
    drawn = wanted;
    return element;
  };
}

/** Asks the page to look at the server again. */
export const announceChange = () => dispatchEvent(new Event("collectorchange"));

// A failure often shows that the page was out of date, so its message must outlive the button.
const failures = {};

/** A button that ignores a second press while it works, and says beside itself if it failed. */
export function action(tag, id, label, work) {
  const failure = (failures[`${language} ${id}`] ??= html("div.failure", { role: "alert" }));
  const button = html(tag, { id, type: "button", onclick }, label);
  async function onclick(event) {
    if (button.ariaDisabled || event.detail > 1) return; // Work can be done between a double click's halves.
    button.ariaDisabled = "true";
    fill(failure);
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      fill(failure, notice(error.wording, "p.notice.danger"));
    } finally {
      button.ariaDisabled = null;
      announceChange(); // After a failure too: the token may be replaced, or the page out of date.
    }
  }
  return [button, failure];
}

/** Asks before what cannot be undone. */
export async function confirmed(title, consequence, tag = "button.primary") {
  const dialog = html(
    "dialog.card",
    { "aria-labelledby": "decision" },
    html("h2", { id: "decision" }, title),
    html("p", consequence, " ", html("strong", say("curator.final"))),
    html(
      "div.row",
      html("button", { onclick: () => dialog.close() }, say("curator.cancel")),
      // The second half of a double click may land here, and is no decision.
      html(tag, { onclick: (event) => event.detail > 1 || dialog.close("confirmed") }, title),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  dialog.remove();
  return dialog.returnValue === "confirmed";
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const fileName = (extension, ...parts) => `${parts.filter(Boolean).join("-")}.${extension}`;
