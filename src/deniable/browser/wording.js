// A survey's wording. No report depends on it, so what is not text is left out, and never refused.

const entriesOf = (table) => (table && typeof table === "object" ? Object.entries(table) : []);
const textsIn = (table) => Object.fromEntries(entriesOf(table).filter(([, text]) => typeof text === "string"));

export const wordingOf = (value) => (typeof value === "string" ? value : "");

/** A text for each of the mechanism's categories, or none at all. */
export function labelsFor(labels, { categories }) {
  const fits = Array.isArray(labels) && labels.length === (categories?.length ?? categories);
  return fits && labels.every((label) => typeof label === "string") ? labels : [];
}

/** By language. A question's may have `labels`, and the survey's has `words`. */
export function translationsIn({ translations, mechanism }) {
  const checked = (texts) => {
    const { labels: _, words: __, ...plain } = textsIn(texts);
    const labels = labelsFor(texts?.labels, mechanism ?? {});
    return { ...plain, ...(labels.length && { labels }), ...(texts?.words && { words: textsIn(texts.words) }) };
  };
  return Object.fromEntries(entriesOf(translations).map(([language, texts]) => [language, checked(texts)]));
}

/** Any other scheme could run a script beside the answers. */
export function webLink(value) {
  try {
    return /^https?:\/\//i.test(wordingOf(value)) && new URL(value) ? value : "";
  } catch {
    return "";
  }
}
