"""Tick all that apply: randomized response about a few options, drawn at random."""

import math
from fractions import Fraction
from typing import Any

from deniable.bulk import bits
from deniable.bulk.encoders import TicksEncoder
from deniable.bulk.kernels.tick_all import TickAllKernel
from deniable.device.domains.categories import Categories, Declared, Label
from deniable.device.domains.ticks import Ticks
from deniable.device.exact import Epsilon, checked_epsilon, ratio_for
from deniable.device.laws import tick_all as laws
from deniable.estimation.shares import TicksDecoder
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.mechanisms.reports import Reports


class TicksMechanism(CategoricalMechanism):
    """An answer is any set of options."""

    _encoder_class = TicksEncoder

    def encode(self, answers: Any) -> Any:
        """A 1 for each ticked option: shape (k,), or (n, k). This is not yet private."""
        column = self.encoder.column(answers)
        ticks = bits.unpack(self.encoder.encode(column), self.decoder.k)
        return ticks[0] if column.single else ticks

    def perturb(self, encoded: Any, *, insecure_seed: int | None = None) -> Reports:
        """Randomize what `encode` returned."""
        ticks = self._options.indicators(encoded, "The vectors from encode")
        return self.randomize(ticks, insecure_seed=insecure_seed)


class TickAll(TicksMechanism, spec=laws.TickAll):
    """A question whose answer is any set of options. Each option gets its own estimate.

    One person's answer is a set. Many are a list or column of collections, or an n by k array of
    0 and 1. The device draws `asked` different options, and for each says whether it is ticked:
    truly with probability p, falsely with q = 1 - p. `asked` is the number with the least error,
    which is 1 up to an epsilon of about 3.
    """

    _kernel_class, _decoder_class = TickAllKernel, TicksDecoder
    spec: laws.TickAll

    def __init__(
        self,
        categories: Declared,
        *,
        epsilon: Epsilon,
        missing: Label | None = None,
        other: Label | None = None,
    ) -> None:
        declared = Categories(categories, missing, other)
        budget = checked_epsilon(epsilon)
        chances = {
            asked: honest_chance(budget, asked)
            for asked in range(1, min(len(declared), laws.MAX_ASKED, math.ceil(budget)) + 1)
        }
        # An option is asked of n * asked / k people, each with variance 1 / (4 (p - q)^2) at most.
        asked = max(chances, key=lambda asked: asked * (2 * chances[asked] - 1) ** 2)
        self._join(laws.TickAll(Ticks(declared), asked, chances[asked]))

    @property
    def asked(self) -> int:
        """How many options one report is about."""
        return self.spec.asked

    def _summary(self) -> str:
        return f"{self.spec.k:,} options, {self.asked} asked, p={float(self.p):.6g}"


def honest_chance(epsilon: Fraction, asked: int) -> Fraction:
    """The p at which `asked` bits together cost `epsilon`."""
    odds = ratio_for(epsilon / asked)
    return odds / (odds + 1)
