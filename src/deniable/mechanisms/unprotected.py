"""Questions that are sent as answered. There is no privacy: epsilon is infinite.

Only a question with `protect = false` uses one. Each is built from its domain.
"""

from dataclasses import asdict
from typing import Any

from deniable.bulk.encoders import NumberEncoder, TextEncoder
from deniable.bulk.kernels import unprotected as kernels
from deniable.device.domains.categories import Categories
from deniable.device.domains.numbers import Range, number_text
from deniable.device.domains.texts import Texts
from deniable.device.domains.ticks import Ticks
from deniable.device.errors import counted
from deniable.device.laws import randomized_response
from deniable.device.laws import unprotected as laws
from deniable.estimation.base import Basis
from deniable.estimation.estimate import Estimate
from deniable.estimation.number_exact import ExactNumberDecoder
from deniable.estimation.shares import ExactTicksDecoder
from deniable.estimation.text.exact import ExactTextDecoder
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.randomized_response import RandomizedResponse
from deniable.mechanisms.strings import StringsTally
from deniable.mechanisms.tick_all import TicksMechanism


class Unprotected(RandomizedResponse, spec=randomized_response.Unprotected):
    def __init__(self, categories: Categories) -> None:
        self._join(randomized_response.Unprotected(categories))


class UnprotectedTicks(TicksMechanism, spec=laws.UnprotectedTicks):
    _kernel_class, _decoder_class = kernels.UnprotectedTicksKernel, ExactTicksDecoder

    def __init__(self, options: Categories) -> None:
        self._join(laws.UnprotectedTicks(Ticks(options)))


class UnprotectedNumber(Mechanism, spec=laws.UnprotectedNumber):
    _encoder_class, _kernel_class = NumberEncoder, kernels.UnprotectedNumberKernel
    _decoder_class = ExactNumberDecoder

    def __init__(self, domain: Range) -> None:
        self._join(laws.UnprotectedNumber(domain))

    def _join(self, law: laws.UnprotectedNumber) -> None:
        super()._join(law)
        vars(self).update(asdict(law.domain))

    def _summary(self) -> str:
        return f"{number_text(self.spec.domain.low)} to {number_text(self.spec.domain.high)}"


class TextsTally(StringsTally):
    """Each distinct text, and how many people gave it."""

    __slots__ = ()

    def _top(self, basis: Basis, count: int) -> Estimate:
        return self.mechanism.decoder.estimate(self.counts, basis, count)

    def _given(self, basis: Basis, candidates: Any) -> Estimate:
        return self.mechanism.decoder.given(self.counts, basis, candidates)


class UnprotectedText(Mechanism, spec=laws.UnprotectedText):
    _encoder_class, _kernel_class = TextEncoder, kernels.UnprotectedTextKernel
    _decoder_class, _tally_class = ExactTextDecoder, TextsTally

    def __init__(self, domain: Texts) -> None:
        self._join(laws.UnprotectedText(domain))

    def _join(self, law: laws.UnprotectedText) -> None:
        super()._join(law)
        vars(self).update(asdict(law.domain))

    def _summary(self) -> str:
        return f"text of up to {counted(self.spec.domain.max_length, 'byte')}"
