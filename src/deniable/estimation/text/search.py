"""Finding the frequent strings in a `Strings` tally, one byte at a time.

Each report hashes one length, so the lengths are independent samples. A string of L bytes is
proposed by the lengths up to L, confirmed and ranked by the longer ones, and counted by the last,
which has no say in what is listed.
"""

import math
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.encoders import TextEncoder
from deniable.bulk.kernels.strings import extended, prefix_states
from deniable.device.laws.strings import FNV_START, PADDING, PRIME, Strings
from deniable.estimation.intervals import Floats
from deniable.estimation.text.sketch import Sketch, Support

_FALSE_LISTING = 0.002  # The chance that any string that no one gave is listed.
_BEAM = 512  # Prefixes that are kept at each length.
_MOST_TRIED = 64 * _BEAM  # Of their extensions, the likeliest are looked up.
_LEAST_LOG_CHANCE = -12
# The sum of squared shares that is assumed to stay in a sketch, for planning. First names leave
# about this much.
_LEFT_IN_SKETCH = 3e-4


def smallest_share(law: Strings, n: int) -> float:
    """The share at which a string of the greatest length is found reliably. It may exceed 1."""
    cost = -float(np.median(_NextByte(law.domain.alphabet).after(b"")[1]))
    # The beam forgives a few weak bytes, but over the length the evidence must outrun the choices.
    searching = _share_with_evidence(1.5 * cost + 2, min(law.rows[1:-1]), law, n)
    return max(searching, _share_with_evidence(16, law.rows[-2], law, n), 1 / _BEAM)


def _share_with_evidence(nats: float, rows: int, law: Strings, n: int) -> float:
    """The share whose expected log-likelihood ratio in some of the rows is `nats`."""
    p, q, reports = float(law.p), law.size / PRIME, n * rows / sum(law.rows)
    noise = q * (1 - q) / reports + _LEFT_IN_SKETCH / (rows * PRIME) * (p - q) ** 2
    # The rate at which a Poisson variable's divergence reaches `nats`, as in Bernstein's bound.
    return (math.sqrt(2 * nats * noise) + nats * max(0, 1 - 2 * q) / (3 * reports)) / (p - q)


class _NextByte:
    """Which bytes can follow a prefix, and the log of a rough prior chance for each."""

    def __init__(self, alphabet: str | None) -> None:
        self._known: dict[bytes, tuple[NDArray[np.uint8], Floats]] = {}
        weights: dict[bytes, Floats] = {}
        for character in alphabet or "":
            encoded = character.encode()
            for place, byte in enumerate(encoded):
                weights.setdefault(encoded[:place], np.zeros(256))[byte] += 1
        self._any_text = alphabet is None
        if self._any_text:
            first = weights[b""] = np.zeros(256)
            first[:0x80], first[0x20:0x7F], first[0xC2:0xF5] = 0.02, 1, 0.5
            first[ord("a") : ord("z") + 1] = 5
            weights[b"\x80"] = (np.arange(256) >> 6 == 2) * 1.0
        for begun, weight in weights.items():
            (allowed,) = weight.nonzero()
            self._known[begun] = allowed.astype(np.uint8), np.log(weight[allowed] / weight.sum())

    def after(self, prefix: bytes) -> tuple[NDArray[np.uint8], Floats]:
        begun = _unfinished(prefix)
        return self._known[b"\x80" if begun and self._any_text else begun]


def _unfinished(prefix: bytes) -> bytes:
    """The bytes of a last character that is not yet whole."""
    if prefix.isascii():
        return b""
    for back, byte in enumerate(reversed(prefix[-3:]), 1):
        if byte >> 6 != 2:
            length = 1 + (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)
            return prefix[-back:] if back < length else b""
    return b""


def _best(scores: Floats, count: int) -> NDArray[np.intp]:
    """The places of the highest scores. Ties go to the first, on any platform."""
    if len(scores) <= count:
        return np.arange(len(scores))
    least = np.partition(scores, -count)[-count]
    return np.concatenate([np.flatnonzero(scores > least), np.flatnonzero(scores == least)])[:count]


class Search:
    """A beam search over prefixes. On its way it takes the frequent ones out of each sketch."""

    def __init__(self, law: Strings, counts: NDArray[np.int64]) -> None:
        self.texts, self.p, self.q = TextEncoder(law.domain), float(law.p), law.size / PRIME
        table, self._rows = counts.reshape(-1, PRIME), law.rows
        self._sketches = [
            Sketch(table[start:stop], start, law.size, self.p)
            for start, stop in pairwise(accumulate(law.rows, initial=0))
        ]
        n = max(1, sum(table.sum(axis=1).tolist()) // law.size)
        self._sought = min(0.5, _share_with_evidence(8, max(law.rows[:-2]), law, n))
        self._proposed: list[bytes] = [b""]
        self._allowance = [1.0]  # Each length divides one unit among the strings it proposes.
        self._confirming = self._walk()

    @cached_property
    def found(self) -> list[bytes]:
        """The strings that stand out from noise, the most frequent first."""
        from scipy import special

        supports, trials = self._confirming.binomial(self.p, self.q)
        supports = np.floor(supports + 1e-6)
        chance = special.betainc(np.maximum(supports, 1), trials - supports + 1, self.q)
        allowed = _FALSE_LISTING * np.array(self._allowance) / (self.texts.domain.max_length + 1)
        (places,) = ((supports > 0) & (chance <= allowed)).nonzero()
        places = places[np.argsort(-self._confirming.shares[places], kind="stable")]
        return list(filter(self.texts.is_answer, (self._proposed[place] for place in places)))

    def held_out(self, padded: NDArray[np.uint8]) -> Support:
        """The support of strings among the reports that `found` does not depend on."""
        return self._sketches[-1].support(prefix_states(padded)[-1])

    def pooled(self, padded: NDArray[np.uint8]) -> Support:
        """The support of strings among all the reports that hash more than their length."""
        total, lengths = Support.nothing(len(padded)), (padded != PADDING).sum(axis=1)
        for place, states in enumerate(prefix_states(padded)):
            (whole,) = (lengths <= place).nonzero()
            total.add(self._sketches[place].support(states[whole]), whole)
        return total

    def pooled_part(self, padded: NDArray[np.uint8]) -> Floats:
        """The chance that a report is one of those."""
        rows_from = np.cumsum(self._rows[::-1])[::-1]
        return rows_from[(padded != PADDING).sum(axis=1)] / rows_from[0]

    def _walk(self) -> Support:
        """Fill `_proposed`, and return each string's support among the longer lengths."""
        next_byte, padding = _NextByte(self.texts.domain.alphabet), np.array(PADDING, np.uint8)
        beam, log_chances = [b""], np.zeros(1)
        beam_states = ended = np.full(1, FNV_START, np.uint64)
        confirming = Support.nothing(1 + _BEAM * self.texts.domain.max_length)
        for length, sketch in enumerate(self._sketches, 1):
            ended = extended(ended, padding)
            if not beam or length > self.texts.domain.max_length:
                support = sketch.separate(ended)
                if length < len(self._sketches):
                    confirming.add(support, slice(len(ended)))
                continue
            choices, priors = zip(*map(next_byte.after, beam), strict=True)
            parents = np.repeat(np.arange(len(beam)), list(map(len, choices)))
            odds = log_chances[parents] + np.concatenate(priors)
            tried = _best(odds, _MOST_TRIED)
            parents, odds, following = parents[tried], odds[tried], np.concatenate(choices)[tried]
            states = extended(beam_states[parents], following)
            support = sketch.separate(np.concatenate([ended, states]))
            confirming.add(support[: len(ended)], slice(len(ended)))
            odds += self._evidence(support[len(ended) :])
            kept = _best(odds, _BEAM)
            kept = kept[odds[kept] > _LEAST_LOG_CHANCE]
            pairs = zip(parents[kept].tolist(), following[kept].tolist(), strict=True)
            beam = [beam[parent] + byte.to_bytes() for parent, byte in pairs]
            # A chance, not odds: however sure a prefix is, that is no evidence for its children.
            beam_states, log_chances = states[kept], -np.logaddexp(0, -odds[kept])
            whole = np.array([not _unfinished(prefix) for prefix in beam], bool)
            chances = np.exp(log_chances[whole])
            self._proposed += [prefix for prefix, ends in zip(beam, whole, strict=True) if ends]
            self._allowance += (chances / chances.sum()).tolist()
            ended = np.concatenate([ended, beam_states[whole]])
        return confirming[: len(ended)]

    def _evidence(self, support: Support) -> Floats:
        """The log-likelihood ratio of a share worth seeking against none."""
        p, q = self.p, self.q
        supports, trials = support.binomial(p, q)
        rate = q + (p - q) * np.clip(support.shares, self._sought, 0.999)
        return supports * np.log(rate / q) + (trials - supports) * np.log((1 - rate) / (1 - q))
