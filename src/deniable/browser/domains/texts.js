// Short text. An answer is encoded as the UTF-8 bytes of its NFC form, and a missing one as none.

import { utf8 } from "../bytes.js";
import { badAnswer, demand, whole } from "../errors.js";

export function textsOf(description, longest = 256) {
  const { alphabet, truncate, missing } = description;
  const most = whole(description.max_length, "max_length", 1, longest);
  demand(
    [alphabet, missing].every((text) => text == null || typeof text === "string"),
    "alphabet and missing must be text",
  );
  const spells = (text) => !alphabet || [...text].every((character) => alphabet.includes(character));
  function encode(answer) {
    const given = answer ?? missing ?? badAnswer("is missing, and this question must be answered");
    if (typeof given !== "string" || /\p{Surrogate}/u.test(given)) badAnswer("is not text");
    let text = given.normalize("NFC");
    if (text !== missing && utf8(text).length > most) {
      if (!truncate) badAnswer(`is longer than ${most} bytes of UTF-8`);
      text = text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(most)).read);
    }
    if (text === missing) return [];
    if (!spells(text)) badAnswer("has a character that is not in the alphabet");
    return utf8(text);
  }
  return { most, spells, encode };
}
