// Sealing a report so that only the collector can read it.
//
// This is HPKE (RFC 9180) in base mode, one message to a context, with DHKEM(P-256, HKDF-SHA256),
// HKDF-SHA256 and AES-128-GCM. Every primitive is WebCrypto's.

import { base64Of, bytesOf, utf8 } from "./bytes.js";

export const SEAL_BYTES = 65 + 16; // What sealing adds to a report: an uncompressed point, and a tag.

const P256 = { name: "ECDH", namedCurve: "P-256" };
const KEM_ID = "KEM\x00\x10";
const SUITE_ID = "HPKE\x00\x10\x00\x01\x00\x01";

/** Each part is text or bytes. */
const joined = (...parts) => Uint8Array.from(parts.flatMap((part) => [...(part.charAt ? utf8(part) : part)]));

async function hmac(secret, message) {
  const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return new Uint8Array(await crypto.subtle.sign("HMAC", key, message));
}

// WebCrypto's HKDF cannot run its two halves apart, as HPKE does. Up to 32 bytes, each is one HMAC.
const extract = (suite, salt, label, material) =>
  hmac(salt ?? new Uint8Array(32), joined("HPKE-v1", suite, label, material));
const expand = async (suite, secret, label, context, length) =>
  (await hmac(secret, joined([0, length], "HPKE-v1", suite, label, context, [1]))).slice(0, length);

/** It rejects a point that is off the curve. */
export const importPoint = (point) => crypto.subtle.importKey("raw", point, P256, true, []);

/** The key and nonce that both sides derive, each from its own private key and the other's point. */
export async function keySchedule(own, peer, kemContext, info) {
  const agreed = await crypto.subtle.deriveBits({ name: "ECDH", public: await importPoint(peer) }, own, 256);
  const prk = await extract(KEM_ID, null, "eae_prk", new Uint8Array(agreed));
  const secret = await extract(SUITE_ID, await expand(KEM_ID, prk, "shared_secret", kemContext, 32), "secret", "");
  const context = joined(
    [0],
    await extract(SUITE_ID, null, "psk_id_hash", ""),
    await extract(SUITE_ID, null, "info_hash", info),
  );
  const raw = await expand(SUITE_ID, secret, "key", context, 16);
  const key = await crypto.subtle.importKey("raw", raw, "AES-GCM", false, ["encrypt", "decrypt"]);
  return { key, iv: await expand(SUITE_ID, secret, "base_nonce", context, 12) };
}

/** `enc`, and then the ciphertext. */
export async function seal(recipient, info, report) {
  const { privateKey, publicKey } = await crypto.subtle.generateKey(P256, false, ["deriveBits"]);
  const enc = new Uint8Array(await crypto.subtle.exportKey("raw", publicKey));
  const { key, iv } = await keySchedule(privateKey, recipient, joined(enc, recipient), info);
  return joined(enc, new Uint8Array(await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, report)));
}

/** HPKE's `info`. A report that is moved to another survey, unit or round does not open. */
export const binding = (fingerprint, unit, round) =>
  utf8(JSON.stringify(["deniable-report", 1, fingerprint, unit, round ?? ""]));

/** Each unit's report, sealed on its own. The key and the reports are in base64. */
export async function sealReports(publicKey, fingerprint, round, reports) {
  async function one([unit, report]) {
    return [unit, base64Of(await seal(bytesOf(publicKey), binding(fingerprint, unit, round), bytesOf(report)))];
  }
  return Object.fromEntries(await Promise.all(Object.entries(reports).map(one)));
}
