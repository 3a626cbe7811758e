// The journal as a file that only its owner can read, shared by any number of processes.
//
// Node has no lock that ends with its process. So a writer puts a file in the folder `lock`, and holds
// the lock if it then finds no other there. It writes the new journal into that file and renames it into
// place, which commits and unlocks in one step. To break a lock is to delete its file. That is safe even
// if its holder is only slow: the rename then fails, and the holder starts again from the newer journal.

import { createRequire } from "node:module";
import { revise } from "./journal.js";

const fs = createRequire(import.meta.url)("node:fs"); // An import would also load streams and promises.
const STALE_MS = 1000;
const PATIENCE_MS = 5000;

const elapsed = () => 1000 * process.uptime(); // Setting the clock does not move it.
const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

function unlessGone(action) {
  try {
    return action();
  } catch (error) {
    if (error.code !== "ENOENT") throw error;
  }
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0); // Signal 0 only asks.
  } catch (error) {
    return error.code !== "ESRCH";
  }
}

function sync(path, flags, text) {
  const file = fs.openSync(path, flags);
  try {
    if (text) fs.writeFileSync(file, text);
    fs.fsyncSync(file);
  } finally {
    fs.closeSync(file);
  }
}

/** Gives the path of the holder's file. Its name and the pauses reach no report, and need not be secret. */
function acquire(lock, deadline) {
  const own = `${lock}/${process.pid}-${Math.random().toString(36).slice(2)}`;
  const firstSeen = new Map();
  fs.mkdirSync(lock, { recursive: true, mode: 0o700 });
  while (elapsed() < deadline) {
    const holders = fs.readdirSync(lock);
    if (!holders.length) {
      fs.writeFileSync(own, "", { flag: "wx", mode: 0o600 });
      if (fs.readdirSync(lock).every((name) => `${lock}/${name}` === own)) return own;
      unlessGone(() => fs.unlinkSync(own));
    }
    for (const name of holders) {
      if (!firstSeen.has(name)) firstSeen.set(name, elapsed());
      if (elapsed() - firstSeen.get(name) > STALE_MS || !isRunning(parseInt(name)))
        unlessGone(() => fs.unlinkSync(`${lock}/${name}`));
    }
    pause(1 + 9 * Math.random());
  }
  throw new Error(`${lock} stayed busy.`);
}

/** `update(change)` may call `change` several times. What it gives is from the call that was stored. */
export function fileStore(place) {
  const path = `${place}/journal`;
  function propose(change) {
    const before = unlessGone(() => fs.readFileSync(path, "utf8"));
    const [text, result] = revise(before, change);
    return { text, result, isSame: text === before };
  }
  function commit(own, text) {
    sync(own, "r+", text); // Never "w", which would bring a broken lock back.
    fs.renameSync(own, path);
    if (process.platform !== "win32") sync(place, "r");
    return true;
  }
  function update(change) {
    const unlocked = propose(change);
    if (unlocked.isSame) return unlocked.result;
    for (const deadline = elapsed() + PATIENCE_MS; ;) {
      const own = acquire(`${place}/lock`, deadline);
      try {
        const { text, result, isSame } = propose(change);
        if (isSame || unlessGone(() => commit(own, text))) return result;
      } finally {
        unlessGone(() => fs.unlinkSync(own));
      }
    }
  }
  return { place, update };
}
