// The collector's half of HPKE, which no device needs. It runs in Node and in a browser.

import { base64Of, bytesOf, hex } from "../../src/deniable/browser/bytes.js";
import { binding, keySchedule, sealReports } from "../../src/deniable/browser/sealing.js";

const unhex = (text) => Uint8Array.from(text.match(/../g), (pair) => parseInt(pair, 16));
const forUrl = (bytes) => base64Of(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

function privateKey(secret, point) {
  const [d, x, y] = [unhex(secret), point.slice(1, 33), point.slice(33)].map(forUrl);
  const curve = { name: "ECDH", namedCurve: "P-256" };
  return crypto.subtle.importKey("jwk", { kty: "EC", crv: "P-256", d, x, y }, curve, false, ["deriveBits"]);
}

async function unseal(secret, point, info, sealed, additionalData = new Uint8Array()) {
  const enc = sealed.slice(0, 65);
  const { key, iv } = await keySchedule(await privateKey(secret, point), enc, [...enc, ...point], info);
  return new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv, additionalData }, key, sealed.slice(65)));
}

/** A submission's reports in base64, opened with the private key `secret`, in hex. */
export async function openReports(secret, publicKey, fingerprint, { round, reports }) {
  const opened = {};
  for (const [unit, sealed] of Object.entries(reports))
    opened[unit] = base64Of(
      await unseal(secret, bytesOf(publicKey), binding(fingerprint, unit, round), bytesOf(sealed)),
    );
  return opened;
}

/** The RFC's message from each end; then it opens a submission that Python sealed, and seals that again. */
export async function exchange({ vector, publicKey, fingerprint, submission }) {
  const [enc, point, info, aad] = [vector.enc, vector.pkRm, vector.info, vector.aad].map(unhex);
  const { key, iv } = await keySchedule(await privateKey(vector.skEm, enc), point, [...enc, ...point], info);
  const ct = await crypto.subtle.encrypt({ name: "AES-GCM", iv, additionalData: aad }, key, unhex(vector.pt));
  const pt = await unseal(vector.skRm, point, info, unhex(vector.enc + vector.ct), aad);
  const opened = await openReports(vector.skRm, publicKey, fingerprint, submission);
  const sealed = await sealReports(publicKey, fingerprint, submission.round, opened);
  return { base_nonce: hex(iv), ct: hex(new Uint8Array(ct)), pt: hex(pt), opened, sealed };
}
