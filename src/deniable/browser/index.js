// Deniable's client for browsers: it randomizes answers on the device, stores the reports, and
// only then sends them. It trusts nothing that a collector says: each description is checked, and
// epsilon is derived from the numbers that the sampler uses. Each law's privacy argument stands
// beside its sampler, and docs/browser.md is the manual.
//
// Only a survey with a shuffler needs a secure context. Any other works over plain http on a local network.

export { Client } from "./client.js";
export { fromDict } from "./descriptions.js";
export { DeniableError } from "./errors.js";
