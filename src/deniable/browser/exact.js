// Exact arithmetic. A fraction is [numerator, denominator], in BigInt.

import { demand, whole } from "./errors.js";

export const ONE = [1n, 1n];
export const over = (top, bottom) => [BigInt(top), BigInt(bottom)];
export const times = ([a, b], [c, d]) => [a * c, b * d];
export const divide = ([a, b], [c, d]) => [a * d, b * c];
export const raise = ([a, b], exponent) => [a ** BigInt(exponent), b ** BigInt(exponent)];
export const minus = ([a, b], [c, d]) => [a * d - c * b, b * d];
const less = ([a, b], [c, d]) => a * d < c * b;
export const equal = ([a, b], [c, d]) => a * d === c * b;
export const larger = (x, y) => (less(x, y) ? y : x);
export const not = (chance) => minus(ONE, chance);
const gcd = (a, b) => (b ? gcd(b, a % b) : a);
export const bitLength = (value) => (value ? value.toString(2).length : 0);
/** To 60 decimal places, so a decimal gives the float that it names. */
export const toFloat = ([top, bottom]) => Number(`${(top * 10n ** 60n) / bottom}e-60`);
export const range = (count) => Array.from({ length: count }, (_, index) => index);

export function fraction(text, name) {
  const parts = typeof text === "string" && /^(-?\d{1,200})(?:\/([1-9]\d{0,199}))?$/.exec(text);
  demand(parts, `${name} must be a fraction such as "3/4"`);
  const [top, bottom] = over(parts[1], parts[2] ?? 1);
  demand(gcd(top, bottom) ** 2n === 1n, `${name} must be in lowest terms`);
  return [top, bottom];
}

export function probability(text, name) {
  const chance = fraction(text, name);
  demand(chance[0] >= 0n && !less(ONE, chance), `${name} must be between 0 and 1`);
  return chance;
}

/** The odds of p over the odds of a smaller chance. */
export function oddsRatio(p, chance) {
  demand(chance[0] > 0n && less(chance, p) && less(p, ONE), "p must be above chance and below 1");
  return divide(times(p, not(chance)), times(not(p), chance));
}

/** The logarithm of a likelihood ratio, rounded up. `null` is an unbounded ratio. */
export function epsilonOf(ratio) {
  if (!ratio) return Infinity;
  const [top, bottom] = ratio;
  if (top === bottom) return 0;
  // ln(a / b) = 2 atanh((a - b) / (a + b)), in 256 binary places. It converges fast up to a = 2b.
  const logarithm = (a, b) => {
    const z = ((a - b) << 256n) / (a + b);
    let sum = 0n;
    for (let term = z, odd = 1n; term; term = (term * z * z) >> 512n, odd += 2n) sum += term / odd;
    return 2n * sum + 1024n; // More than the truncations above can lose.
  };
  const doublings = BigInt(bitLength(top / bottom) - 1);
  const bound = logarithm(top, bottom << doublings) + doublings * logarithm(2n, 1n);
  const excess = bitLength(bound) - 53;
  return Number((bound >> BigInt(excess)) + 1n) * 2 ** (excess - 256);
}

export function sumRoundedUp(a, b) {
  const sum = a + b;
  return sum - Math.max(a, b) < Math.min(a, b) ? sum * (1 + Number.EPSILON) : sum;
}

export function primeFactors(number) {
  const factors = [];
  for (let divisor = 2; divisor * divisor <= number; divisor++) {
    for (; number % divisor === 0; number /= divisor) factors.push(divisor);
  }
  return number > 1 ? [...factors, number] : factors;
}

export function prime(value, name, low, high) {
  demand(primeFactors(whole(value, name, low, high)).length === 1, `${name} must be a prime`);
  return value;
}
