// Telemetry with local differential privacy, for browsers. PRIVACY.md says what is sent.

import { browserStorage } from "./device/storage.js";
import { revise } from "./journal.js";
import { folder } from "./settings.js";
import { telemetry } from "./telemetry.js";

const SAVE_MS = 200;

const store = {
  place: "IndexedDB",
  async update(change) {
    let result, problem;
    await browserStorage.update(folder, (text) => {
      try {
        [text, result] = revise(text, change);
      } catch (error) {
        problem = error;
      }
      return text;
    });
    if (problem) throw problem;
    return result;
  },
};

export const { start, set, add, observe, consent, preview, flush } = telemetry({
  storeIn: () => store,
  isBarred: () => navigator.doNotTrack === "1" || navigator.globalPrivacyControl === true,
  isStrict: () => Boolean(globalThis.DENIABLE_STRICT),
  soon: (save) => setTimeout(save, SAVE_MS),
  atExit: (save) => globalThis.addEventListener?.("visibilitychange", save),
  sendInBackground: async () => (await import("./reporting.js")).report(store),
});
