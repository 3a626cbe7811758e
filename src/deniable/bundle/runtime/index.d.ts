import type { Additions, Values } from "./questions.js";

export type { Additions, Values };

/** Call this first, at every launch. It gives this round a report, and sends past ones. `stateDir` is for Node. */
export function start(stateDir?: string): void;
/** The last value of the round counts. */
export function set<Question extends keyof Values>(question: Question, value: Values[Question]): void;
/** Tick an option, or add to a number. */
export function add<Question extends keyof Additions>(question: Question, value: Additions[Question]): void;
/** One of the round's values counts, drawn uniformly. */
export function observe<Question extends keyof Values>(question: Question, value: Values[Question]): void;
/** Store the person's choice, or with no argument read it. `null` means not yet asked. */
export function consent(allowed?: boolean): Promise<boolean | null>;
/** What is recorded so far, and what it will cost. */
export function preview(): Promise<string>;
/** End this round and send now. It waits for the network, and says if all was delivered. */
export function flush(): Promise<boolean>;
