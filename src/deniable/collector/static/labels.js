// What a question and its categories are called, in the reader's language.

import { labelText, say, translationOf, wording } from "./language.js";
import { amount } from "./numerals.js";

export const textOf = (question) => wording(question, "text") || question.id;

export const categoriesOf = ({ categories }) =>
  Array.isArray(categories) ? categories : [...Array(categories).keys()];

/** From the edges that the device sorts by, so that the name is true of what was sent. */
function binName({ edges, clip }, place) {
  const ends = { low: amount(edges[place]), high: amount(edges[place + 1]) };
  if (place === edges.length - 2) return say(clip ? "form.bin_from" : "form.bin_last", ends);
  return say(clip && place === 0 ? "form.bin_under" : "form.bin", ends);
}

/** Gives the function from a category, or the `missing` of a number or a text, to its name. */
export function namesIn(question) {
  const { categories = [], missing, other } = question.mechanism.description;
  const { bins, labels } = question;
  const translation = translationOf(question);
  const places = Array.isArray(categories) && new Map(categories.map((category, place) => [category, place]));
  return (category) => {
    const place = places ? places.get(category) : category;
    const catchAll = (category === missing && translation.missing) || (category === other && translation.other);
    const label = catchAll || translation.labels?.[place] || labels[place] || category;
    if (!bins || place >= bins.edges.length - 1) return labelText(label);
    const range = binName(bins, place);
    return label === category ? range : `${labelText(label)} (${range})`;
  };
}
