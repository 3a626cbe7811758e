// The privacy of piles of reports that were shuffled apart. This is device/accountant.py step for
// step, and the argument stands there. Every shortcut helps the curator.
//
// A pile is `{ ratio, k }`, where k is the number of categories if its law is symmetric randomized
// response, and else 0. In losses, `chances[i]` is that of a loss of `first + i` steps, and `lost`
// that of an infinite one.

import { range } from "./exact.js";

const NEGLIGIBLE = 1e-18;
const RUN = 100; // Counts that differ by less than one part in so many are taken together.
const BLOCKS = 1000; // Those who may land in C are counted in blocks: so many to the crowd.
const CUT_OFF = 1e-17; // More than the three binomials behind one pile leave out.
const ROUNDING = 1e-6; // Far more than floating point can lose, as a part of epsilon or of delta.
const STEPS = 32; // Of the grid of losses, up to epsilon, for one pile.
const LARGEST_LOSS = 21; // Beyond it, a float no longer holds `doubt` well.

const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

/** An upper bound on the delta that goes with this epsilon, for one person among `crowd` honest ones. */
export function centralDelta(piles, crowd, epsilon) {
  const steps = Math.ceil(STEPS * Math.sqrt(piles.length));
  const step = (epsilon * (1 - ROUNDING)) / steps;
  const limit = 4 * steps;
  const reach = Math.min(limit, Math.ceil(LARGEST_LOSS / step));
  function manyOf(one, count) {
    if (count === 1) return one;
    const half = manyOf(one, count >> 1);
    const both = composed(half, half, limit);
    return count % 2 ? composed(both, one, limit) : both;
  }
  const kinds = [];
  for (const { ratio, k } of [...piles].sort((a, b) => a.ratio - b.ratio || a.k - b.k)) {
    const last = kinds[kinds.length - 1];
    if (last?.ratio === ratio && last.k === k) last.count++;
    else kinds.push({ ratio, k, count: 1 });
  }
  const { first, chances, lost } = kinds
    .map((kind) => manyOf(lossesOf(kind, crowd, step, reach), kind.count))
    .reduce((left, right) => composed(left, right, limit));
  const beyond = chances.map((chance, i) => -chance * Math.expm1(Math.min(steps - first - i, 0) * step));
  return (lost + sumOf(beyond)) * (1 + ROUNDING);
}

function lossesOf(pile, crowd, step, reach) {
  const doubts = [0, ...range(reach + 1).map((place) => 1 / (1 + Math.exp((reach - place) * step)))];
  const [certain, ...masses] = spreadOver(doubts, doubtsOf(pile, crowd));
  // The guess is right, and the loss positive, unless the doubt comes true.
  const wrong = range(reach).map((place) => masses[place] * doubts[place + 1]);
  const right = wrong.map((part, place) => masses[place] - part);
  const chances = [...wrong, masses[reach], ...right.reverse()];
  return trimmedTo(reach, { first: -reach, chances, lost: certain + CUT_OFF });
}

/** Each value of `doubt`, with its chance. */
const doubtsOf = function* (pile, crowd) {
  const most = (pile.ratio - 1) / (pile.ratio + 1);
  const leans = [0, ...range(201).map((place) => most / 1.08 ** (200 - place))];
  for (const [coins, views] of leansOf(pile, crowd)) {
    const { first, chances } = binomialOf(coins, 0.5);
    const rarer = []; // The part of the coins that show the rarer side, most likely first.
    for (let n = coins >> 1; n >= first; n--)
      rarer.push([n / Math.max(coins, 1), chances[n - first] * (2 * n < coins ? 2 : 1)]);
    for (const [at, mass] of spreadOver(leans, views).entries()) {
      for (let place = 0; mass && place < rarer.length; place++) {
        const [part, chance] = rarer[place];
        if (mass * chance < NEGLIGIBLE) {
          yield [0, mass * sumOf(rarer.slice(place).map(([, rest]) => rest))];
          break;
        }
        yield [(1 - leans[at]) / 2 + leans[at] * part, mass * chance];
      }
    }
  }
};

/** For each number of coins, each value of `lean`, with the chance of the two together. */
function leansOf({ ratio, k }, crowd) {
  const [inCoins, inC] = k ? [2 / (ratio + k - 1), (k - 2) / (ratio + k - 1)] : [1 / ratio, 0];
  const [found, runsOfC] = [new Map(), new Map()];
  for (const { fewest, most, chance } of runsOf(crowd - 1, inCoins)) {
    const left = crowd - 1 - most; // Rounded down below, since each number of them is dear.
    const people = left - (left % (Math.floor(crowd / BLOCKS) + 1));
    if (!runsOfC.has(people)) runsOfC.set(people, runsOf(people, inC && inC / (1 - inCoins)));
    const rest = runsOfC.get(people);
    for (const own of [1, 0]) {
      const ownChance = own ? 1 - inC : inC; // That their own report is a coin, or is not.
      if (!ownChance) continue;
      const [coins, counted] = [most + own, fewest + (fewest < RUN ? own : 0)];
      if (!found.has(counted)) found.set(counted, []);
      for (const c of rest) {
        const lean = ((ratio - 1) * coins) / ((ratio + 1) * coins + 2 * (c.fewest + 1 - own));
        found.get(counted).push([lean, chance * ownChance * c.chance]);
      }
    }
  }
  return found;
}

/** Split each [value, mass] between its neighbours in a rising grid, keeping the mean. */
function spreadOver(grid, masses) {
  const result = grid.map(() => 0);
  for (const [value, mass] of masses) {
    let above = 1;
    for (let end = grid.length - 1; above < end;) {
      const middle = (above + end) >> 1;
      if (value < grid[middle]) end = middle;
      else above = middle + 1;
    }
    const low = grid[above - 1];
    const upper = value >= grid[above] ? mass : (mass * (value - low)) / (grid[above] - low);
    result[above] += upper;
    result[above - 1] += mass - upper;
  }
  return result;
}

/** The least count that is not negligible, and the chances from there on, or a trace more. */
function binomialOf(n, p) {
  if (!(0 < p && p < 1)) return { first: p >= 1 ? n : 0, chances: [1] };
  const [mode, odds] = [Math.min(Math.floor((n + 1) * p), n), p / (1 - p)];
  const [above, below] = [[], []];
  for (let count = mode, last = 1; count < n && last >= NEGLIGIBLE; count++)
    above.push((last = (last * odds * (n - count)) / (count + 1)));
  for (let count = mode, last = 1; count > 0 && last >= NEGLIGIBLE; count--)
    below.push((last = (last * count) / (odds * (n - count + 1))));
  const weights = below.reverse().concat(1, above);
  const total = sumOf(weights);
  return { first: mode - below.length, chances: weights.map((weight) => weight / total) };
}

/** The same in runs of counts that are close together. */
function runsOf(n, p) {
  const [{ first, chances }, runs] = [binomialOf(n, p), []];
  for (let start = 0; start < chances.length;) {
    const run = chances.slice(start, start + Math.floor((first + start) / RUN) + 1);
    runs.push({ fewest: first + start, most: first + start + run.length - 1, chance: sumOf(run) });
    start += run.length;
  }
  return runs;
}

function composed(left, right, limit) {
  const chances = Array(left.chances.length + right.chances.length - 1).fill(0);
  for (let i = 0; i < left.chances.length; i++)
    for (let j = 0; j < right.chances.length; j++) chances[i + j] += left.chances[i] * right.chances[j];
  return trimmedTo(limit, { first: left.first + right.first, chances, lost: left.lost + right.lost });
}

/** Negligible or far losses are raised: high ones to infinity, low ones to the lowest kept. */
function trimmedTo(limit, { first, chances, lost }) {
  const kept = range(chances.length).filter((i) => chances[i] > NEGLIGIBLE && Math.abs(first + i) <= limit);
  if (!kept.length) return { first: 0, chances: [0], lost: 1 };
  const [low, high] = [kept[0] + 1, kept[kept.length - 1] + 1];
  const middle = [sumOf(chances.slice(0, low)), ...chances.slice(low, high)];
  return { first: first + kept[0], chances: middle, lost: lost + sumOf(chances.slice(high)) };
}
