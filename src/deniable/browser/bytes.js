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

export const toBase64 = (row, width) =>
  btoa(Array.from(toBytes(row, width), (byte) => String.fromCharCode(byte)).join(""));

export function fromBase64(text) {
  try {
    return fromBytes(Array.from(atob(text), (byte) => byte.charCodeAt(0)));
  } catch {
    return undefined;
  }
}
