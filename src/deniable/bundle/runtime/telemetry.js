// The functions that a bundle gives an app.
//
// Only `start` and `flush` lead to a report, and neither reads a recorded value to decide. All that
// randomizes or sends is in reporting.js, which a launch with nothing to send never loads.

import { roundAt } from "./device/rounds.js";
import { begin, choose, endRounds, isAllowed, takingValues } from "./journal.js";
import { rounds } from "./settings.js";
import { append, combined, stepOf } from "./values.js";

/** Files answer at once, and IndexedDB later. An `await` would let `process.exit()` come in between. */
const then = (value, next) => (value instanceof Promise ? value.then(next) : next(value));
const currentRound = () => roundAt(rounds, Date.now());

/** `platform` is all that differs between Node and a browser. */
export function telemetry(platform) {
  let stateDir, isStarted, problem, timer;
  /** A choice holds for this process until it is stored, in the folder that `start` names. */
  let unsavedChoice;
  /** The steps of one round, by question. */
  let unsaved = { steps: new Map() };

  const store = () => platform.storeIn(stateDir);
  const isBarred = () => unsavedChoice === false || platform.isBarred();
  const ifOn = (change) => !isBarred() && store().update((journal) => isAllowed(journal) && change(journal));

  /** An app must not fail because of its telemetry. `preview` tells of the last error. */
  function quietly(action, fallback = () => false) {
    function caught(error) {
      problem = error?.message;
      if (platform.isStrict()) throw error;
      return fallback();
    }
    try {
      const result = action();
      return result instanceof Promise ? result.catch(caught) : result;
    } catch (error) {
      return caught(error);
    }
  }

  function save() {
    const { name, steps } = unsaved;
    clearTimeout(timer);
    [timer, unsaved] = [undefined, { steps: new Map() }];
    function apply(journal) {
      const round = takingValues(journal, name);
      if (!round) return;
      const values = new Map(round.values);
      for (const [question, some] of steps) values.set(question, some.reduce(combined, values.get(question)));
      round.values = [...values];
    }
    if (steps.size) quietly(() => ifOn(apply));
  }

  const recorder = (how) => (question, value) =>
    void quietly(() => {
      const [step, name] = [stepOf(how, question, value), currentRound()];
      if (name !== unsaved.name) save();
      unsaved.name = name;
      if (!unsaved.steps.has(question)) unsaved.steps.set(question, []);
      append(unsaved.steps.get(question), step);
      timer ??= platform.soon(save);
    });

  function launch() {
    const isDue = ifOn((journal) => begin(journal, currentRound(), Date.now()));
    return then(isDue, (due) => void (due && quietly(() => platform.sendInBackground(store()))));
  }

  function storeChoice(allowed) {
    if (!allowed) unsavedChoice = false;
    save(); // What was recorded before a person agreed is dropped here.
    unsavedChoice = allowed;
    const stored = (allowed && platform.isBarred()) || store().update((journal) => choose(journal, allowed));
    return then(stored, () => {
      if (!isStarted) return undefined;
      if (unsavedChoice === allowed) unsavedChoice = undefined;
      return launch();
    });
  }

  function start(folder) {
    [stateDir, isStarted] = [folder ?? stateDir, true];
    if (unsavedChoice !== undefined) return storeChoice(unsavedChoice);
    save(); // Or a round would end without its last values.
    return launch();
  }

  function consent(allowed) {
    if (allowed != null && typeof allowed !== "boolean") throw new TypeError("consent takes true or false.");
    const read = () => !isBarred() && store().update(({ choice }) => choice ?? null);
    return then(allowed != null && storeChoice(allowed), read);
  }

  async function preview() {
    save();
    const journal = await ifOn((journal) => journal);
    if (!journal) return "Reporting is off: nothing is recorded or sent.";
    return (await import("./preview.js")).previewOf(journal, currentRound(), problem);
  }

  async function flush() {
    save();
    const isOn = await ifOn((journal) => {
      endRounds(journal, (name) => name <= currentRound());
      return true;
    });
    return isOn && (await import("./reporting.js")).report(store());
  }

  platform.atExit(save);
  return {
    start: (folder) => void quietly(() => start(folder)),
    set: recorder("set"),
    add: recorder("add"),
    observe: recorder("observe"),
    consent: async (allowed) => quietly(() => consent(allowed)),
    preview: async () => quietly(preview, () => `Reporting has stopped. ${problem}`),
    flush: async () => quietly(flush),
  };
}
