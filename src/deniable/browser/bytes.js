// A report is a little-endian integer of fixed width, sent as base64.

export const utf8 = (text) => new TextEncoder().encode(text);
export const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
export const fromBits = (bits) => BigInt(`0b${bits.map(Number).reverse().join("")}`);
export const setBits = (row) => [...row.toString(2)].reverse().flatMap((bit, place) => (bit === "1" ? [place] : []));

export const fromBytes = (bytes) => BigInt(`0x${hex([...bytes].reverse())}`);

export function toBytes(row, width) {
  const digits = row.toString(16).padStart(2 * width, "0");
  return Uint8Array.from(digits.match(/../g), (pair) => parseInt(pair, 16)).reverse();
}

export const base64Of = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
export const bytesOf = (base64) => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
export const toBase64 = (row, width) => base64Of(toBytes(row, width));

export function fromBase64(text) {
  try {
    return fromBytes(bytesOf(text));
  } catch {
    return undefined;
  }
}
