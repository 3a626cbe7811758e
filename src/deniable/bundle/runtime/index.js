// Telemetry with local differential privacy, for Node. PRIVACY.md says what is sent.

import { createRequire } from "node:module";
import { fileStore } from "./files.js";
import { folder } from "./settings.js";
import { telemetry } from "./telemetry.js";

const require = createRequire(import.meta.url); // It loads at once, and only when needed.
const { isAbsolute, join, resolve } = require("node:path");
const { env, platform } = process;
const SAVE_MS = 1000;
let isExiting = false;

const isSet = (variable) => !["", "0", "false"].includes((env[variable] ?? "").trim().toLowerCase());

/** Without a home folder, state would be lost with each change of the working folder. */
function home() {
  const path = (platform !== "win32" && env.HOME) || require("node:os").homedir();
  if (!isAbsolute(path)) throw new Error("There is no home folder. Give start a folder for its state.");
  return path;
}

/** Where this platform keeps a user's lasting application state. */
function defaultFolder() {
  const usual = { win32: "AppData/Local", darwin: "Library/Application Support" }[platform] ?? ".local/state";
  const named = env[platform === "win32" ? "LOCALAPPDATA" : "XDG_STATE_HOME"] ?? "";
  return join(isAbsolute(named) ? named : join(home(), usual), "deniable");
}

/** The child shares no stream with the app, and loads none of its code. */
function sendInBackground({ place }) {
  const script = require("node:url").fileURLToPath(new URL("./child.js", import.meta.url));
  if (!require("node:fs").existsSync(script))
    throw new Error(`${script} is missing, so nothing is sent. Ship the bundle's folder as it is.`);
  const options = { detached: true, stdio: "ignore", windowsHide: true, cwd: place };
  require("node:child_process")
    .spawn(process.execPath, [script, place], {
      ...options,
      env: { ...env, NODE_OPTIONS: "", ELECTRON_RUN_AS_NODE: "1" },
    })
    .on("error", () => {}) // A later launch tries again.
    .unref();
}

export const { start, set, add, observe, consent, preview, flush } = telemetry({
  storeIn: (stateDir) => fileStore(resolve(stateDir?.replace(/^~(?=$|[/\\])/, home) ?? defaultFolder(), folder)),
  isBarred: () => isSet("DO_NOT_TRACK") || isSet("CI"),
  isStrict: () => isSet("DENIABLE_STRICT"),
  soon: (save) => (isExiting ? save() : setTimeout(save, SAVE_MS).unref()),
  atExit: (save) =>
    process.on("exit", () => {
      isExiting = true; // The app may yet record in a handler of its own.
      save();
    }),
  sendInBackground,
});
