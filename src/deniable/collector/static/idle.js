// Noticing that nobody is at a shared computer any more.

import { say, sayCount } from "./language.js";
import { fill, html } from "./page.js";
import { button } from "./screen.js";

const WARNING_SECONDS = 30;
const SIGNS_OF_LIFE = ["pointerdown", "keydown", "wheel", "input"];

/**
 * Call `onIdle` after this long without use, the last of it behind a warning. Gives a function that
 * stops watching. The clock decides, since timers stand still in a computer that sleeps.
 */
export function watchIdle(seconds, onIdle) {
  const watching = new AbortController();
  const countdown = html("p", { id: "idle-why" });
  let [lastUse, dialog] = [Date.now(), undefined];

  function tick() {
    const left = Math.ceil(seconds - (Date.now() - lastUse) / 1000);
    if (left <= 0) return onIdle();
    if (left > WARNING_SECONDS) return;
    fill(countdown, sayCount("respondent.idle_why", left));
    dialog ??= warning(countdown, stay, onIdle);
  }
  function stay() {
    dialog.onclose = null; // That event comes a frame later, when the time may be up.
    dialog.close();
    dialog.remove();
    [lastUse, dialog] = [Date.now(), undefined];
  }
  function used() {
    tick(); // The touch that wakes the computer may be the next person's.
    if (!dialog) lastUse = Date.now();
  }

  const timer = setInterval(tick, 1000);
  const listening = { capture: true, passive: true, signal: watching.signal };
  for (const event of SIGNS_OF_LIFE) addEventListener(event, used, listening);
  addEventListener("visibilitychange", tick, listening);
  return () => {
    clearInterval(timer);
    watching.abort();
    dialog?.remove();
  };
}

/** It covers the page. */
function warning(countdown, stay, clear) {
  const dialog = html(
    "dialog.idle",
    { role: "alertdialog", "aria-labelledby": "idle-title", "aria-describedby": countdown.id },
    html(
      "div.card",
      html("h2", { id: "idle-title" }, say("respondent.idle")),
      countdown,
      button("button.primary", say("respondent.idle_stay"), stay),
      button("button", say("respondent.next"), clear),
    ),
  );
  dialog.onclose = stay;
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
