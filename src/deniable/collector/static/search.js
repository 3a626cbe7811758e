// Finding a choice in a long list.

/** Search ignores case, width, accents, vowel points, and the difference between the two kana. */
const fold = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/ß/g, "ss")
    .replace(/[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f]/g, "")
    .replace(/[ァ-ヶ]/g, (kana) => String.fromCharCode(kana.charCodeAt(0) - 0x60));

/** Gives the function from a query to the items whose names hold all of its words, the best first. */
export function finder(items, nameOf) {
  const names = items.map((item) => fold(nameOf(item)));
  return (query) => {
    const wanted = fold(query).trim();
    const words = wanted.split(/[\s\p{P}]+/u);
    const [same, starting, others] = [[], [], []];
    names.forEach((name, place) => {
      if (!words.every((word) => name.includes(word))) return;
      (name === wanted ? same : name.startsWith(wanted) ? starting : others).push(items[place]);
    });
    return [...same, ...starting, ...others];
  };
}
