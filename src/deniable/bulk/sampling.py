"""Exact samplers. Each has precisely the stated law, for any rational probability."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.bits import unsigned_for
from deniable.bulk.randomness import RandomSource

# Up to this many binary digits, one random word a digit is cheaper than tracking open bits.
_FEW_DIGITS = 12


def bernoulli(source: RandomSource, chance: Fraction, count: int) -> NDArray[np.bool_]:
    """`count` coins, each true with probability `chance`.

    A uniform number in [0, 1) is compared with `chance` one base-256 digit at a time. The first
    digit settles all but the ties, which go on to the next.
    """
    return _below(source, chance.numerator, chance.denominator, count)


def _below(source: RandomSource, numerator: int, denominator: int, count: int) -> NDArray[np.bool_]:
    digit, remainder = divmod(numerator * 256, denominator)
    drawn = source.draw(count)
    result = drawn < digit
    if remainder:
        (ties,) = (drawn == digit).nonzero()
        if len(ties):
            result[ties] = _below(source, remainder, denominator, len(ties))
    return result


def bernoulli_bits(
    source: RandomSource, chance: Fraction, rows: int, bits: int
) -> NDArray[np.uint8]:
    """Packed rows of `bits` independent coins, with the spare bits zero."""
    width = (bits + 7) // 8
    words = bernoulli_words(source, chance, (rows * width + 7) // 8)
    data = words.view(np.uint8)[: rows * width].reshape(rows, width)
    if bits % 8:
        if width in (2, 4, 8):  # One contiguous pass is much faster than a strided one.
            data.view(f"<u{width}")[...] &= (1 << bits) - 1
        else:
            data[:, -1] &= (1 << bits % 8) - 1
    return data


def bernoulli_words(source: RandomSource, chance: Fraction, count: int) -> NDArray[np.uint64]:
    """`count` words, each of whose 64 bits is set independently with probability `chance`."""
    numerator, denominator = chance.numerator, chance.denominator
    digits = denominator.bit_length() - 1
    if denominator != 1 << digits or not 1 <= digits <= _FEW_DIGITS:
        return _words_by_first_heads(source, numerator, denominator, count)
    # From the last binary digit to the first: OR with a fair bit takes a chance c to (1 + c) / 2,
    # and AND takes it to c / 2.
    words = source.draw(count, np.uint64)
    for place in range(1, digits):
        combine = np.bitwise_or if numerator >> place & 1 else np.bitwise_and
        combine(words, source.draw(count, np.uint64), out=words)
    return words


def _words_by_first_heads(
    source: RandomSource, numerator: int, denominator: int, count: int
) -> NDArray[np.uint64]:
    """Each bit flips until its first heads, and takes that binary digit of the chance."""
    words = np.zeros(count, np.uint64)
    undecided = ~words
    for _ in range(9):
        numerator *= 2
        heads = source.draw(count, np.uint64)
        heads &= undecided
        undecided ^= heads
        if numerator >= denominator:
            numerator -= denominator
            words |= heads
    (rest,) = (undecided != 0).nonzero()
    if numerator and len(rest):
        later = _words_by_first_heads(source, numerator, denominator, len(rest))
        words[rest] |= later & undecided[rest]
    return words


def uniform(source: RandomSource, size: int, count: int) -> NDArray[Any]:
    """`count` integers, uniform on 0..size-1, in the narrowest unsigned type that holds them."""
    narrow = unsigned_for(size - 1)
    if size & (size - 1) == 0:
        drawn = source.draw(count, narrow)
        drawn &= size - 1
        return drawn
    # The range of a draw is cut into `size` equal runs; draws past the last run are redrawn.
    wide = unsigned_for(min(size * 16, 2**64) - 1)
    drawn = source.draw(count, wide)
    drawn //= 256**wide.itemsize // size
    (rejected,) = (drawn >= size).nonzero()
    if len(rejected):
        drawn[rejected] = uniform(source, size, len(rejected))
    return drawn.astype(narrow, copy=False)


def select(coins: NDArray[np.bool_], heads: NDArray[Any], tails: NDArray[Any]) -> NDArray[Any]:
    """`np.where` for unsigned integers, without the branch that random coins mispredict."""
    result: NDArray[Any] = heads ^ tails
    result *= coins.view(np.uint8)
    result ^= tails
    return result


def uniform_below(source: RandomSource, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """`uniform` with a size for each draw: draws past the last whole run are redrawn."""
    largest = np.iinfo(np.int64).max
    drawn = (source.draw(len(sizes), np.int64) & largest) // (largest // sizes)
    (rejected,) = (drawn >= sizes).nonzero()
    if len(rejected):
        drawn[rejected] = uniform_below(source, sizes[rejected])
    return drawn


def permutation(source: RandomSource, count: int) -> NDArray[np.intp]:
    """Sorting by random keys is exactly uniform, given that no two are equal."""
    while True:
        keys = source.draw(count, np.uint64)
        order = keys.argsort()
        if np.diff(keys[order]).all():
            return order
