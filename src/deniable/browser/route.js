// Where the reports of a survey with a shuffler may go, and whose key seals them.

import { bytesOf } from "./bytes.js";
import { demand, fail } from "./errors.js";
import { importPoint } from "./sealing.js";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Refuse a served survey that is the collector's own, or names another key than the `pinned` one. */
export function checkHost({ served_by, public_key }, pinned = public_key) {
  if (served_by === "collector")
    fail("wrong_host", "This survey has a shuffler, and this link is its collector's. Use the shuffler's link.");
  if (public_key && public_key !== pinned)
    fail("survey_changed", "The survey's public_key is not the one that this device knows. Tell whoever runs it.");
}

/** Refuse a link that is not fit for sealed reports, and a key that cannot seal. */
export async function checkRoute(api, document) {
  checkHost(document);
  const { protocol, hostname } = new URL(api);
  if (protocol !== "https:" && !LOOPBACK.test(hostname))
    fail("insecure_link", "A survey with a shuffler is answered only over https or on localhost. Use an https link.");
  if (!globalThis.crypto?.subtle)
    fail("insecure_link", "Reports cannot be sealed here, since there is no WebCrypto. Load this page over https.");
  demand(document.public_key, "it has a shuffler and no public_key, which its collector adds when it serves it");
  const key = await importPoint(bytesOf(document.public_key)).catch(() => null);
  demand(key, "its public_key is not on the curve P-256");
}

/** The key that the app shipped, or else the first that this device accepted. A host cannot change it. */
export function pinKey(record, document, shipped) {
  record.publicKey = shipped?.public_key || record.publicKey || document.public_key;
  checkHost(document, record.publicKey);
  return record.publicKey;
}
