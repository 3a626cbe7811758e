// What a protected number's report says about the answer, read from the law in browser/laws/numeric.js.

/** With as few digits as keep it within a twentieth of `width`. */
function rounded(value, width) {
  let digits = 2;
  while (digits < 15 && Math.abs(value.toPrecision(digits) - value) > width / 20) digits++;
  return Number(value.toPrecision(digits));
}

/**
 * The ends of the range of answers that send `point` more often than all the others do.
 *
 * A point is likelier while the window covers it. Each position of the window belongs to one answer,
 * and the answers between two positions mix them, so the range ends halfway to the next position.
 */
export function leaning(description, point) {
  const { scores, window, scale } = description;
  const [low, high] = [description.low, description.high].map(Number);
  const last = scores.length - window;
  const level = (start) => scores.slice(start, start + window).reduce((sum, score) => sum + score);
  function halfwayAfter(start) {
    if (start < 0 || start >= last) return start < 0 ? low : high;
    const share = 0.5 + (level(start) + level(start + 1)) / (4 * level(last));
    return scale === "log" ? low * (high / low) ** share : low + (high - low) * share;
  }
  const [from, to] = [halfwayAfter(point - window), halfwayAfter(point)];
  const tidy = (end) => (end === low || end === high ? end : Math.min(Math.max(rounded(end, to - from), low), high));
  return [tidy(from), tidy(to)];
}
