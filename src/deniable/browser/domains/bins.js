// An answer that is typed as a number and sent as a category. Bin i is category i; it holds its
// lower edge, and the last holds both.

import { badAnswer, demand } from "../errors.js";

export function binsOf({ edges: texts, clip }, { type, description: { categories } }) {
  const edges = Array.isArray(texts) ? texts.map(Number) : [];
  const rising = edges.every((edge, place) => Number.isFinite(edge) && !(edge <= edges[place - 1]));
  demand(rising && edges.length > 2 && typeof clip === "boolean", "bins must be rising numbers");
  demand(type === "category" && categories.length >= edges.length - 1, "each bin must be a category");
  const [low, high] = [edges[0], edges.at(-1)];
  function categoryOf(answer) {
    if (answer == null || Number.isNaN(answer)) return null;
    if (typeof answer === "string" && categories.includes(answer)) return answer;
    if (typeof answer !== "number") badAnswer("is not a number");
    if (!clip && (answer < low || answer > high)) badAnswer(`is outside the range ${low} to ${high}`);
    return categories[edges.slice(1, -1).filter((edge) => edge <= answer).length];
  }
  return { bins: { edges, clip }, categoryOf };
}
