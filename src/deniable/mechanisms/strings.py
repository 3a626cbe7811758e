"""Text with no list of answers, found by extending frequent prefixes."""

from dataclasses import asdict
from typing import Any

from deniable.bulk.encoders import TextEncoder
from deniable.bulk.kernels.strings import StringsKernel
from deniable.device.domains.texts import Texts, in_nfc
from deniable.device.errors import counted
from deniable.device.exact import Epsilon, checked_epsilon, ratio_for, whole_number
from deniable.device.laws import strings as laws
from deniable.estimation.base import Basis
from deniable.estimation.estimate import Estimate
from deniable.estimation.shares import best_size, subset_rates
from deniable.estimation.text.decoder import TOP_COUNT, TextDecoder, given_strings, top_strings
from deniable.estimation.text.search import Search
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.tally import Tally


class StringsTally(Tally):
    """A sketch of everyone's text, whose size does not grow with n."""

    __slots__ = ("_searched",)
    _searched: Search

    def top(
        self, count: int = TOP_COUNT, *, confidence: float = 0.95, interval: str = "exact"
    ) -> Estimate:
        """Up to `count` of the most frequent strings, leaving out any that may be noise.

        They are counted on reports that had no part in choosing them, so being chosen does not
        inflate a count.
        """
        count = whole_number(count, "count", 1)
        return self._top(self._basis(confidence, interval), count)

    def estimate(
        self, *, candidates: Any = None, confidence: float = 0.95, interval: str = "exact"
    ) -> Estimate:
        """The share of each of `candidates`, however rare. Without them, `top(20)`.

        This uses more of the reports than `top` does, so it is more precise, but it is unbiased
        only for candidates that were chosen without looking at this tally.
        """
        if candidates is None:
            return self.top(confidence=confidence, interval=interval)
        return self._given(self._basis(confidence, interval), candidates)

    def _top(self, basis: Basis, count: int) -> Estimate:
        return top_strings(self._search(), basis, count)

    def _given(self, basis: Basis, candidates: Any) -> Estimate:
        return given_strings(self._search(), basis, candidates)

    def _search(self) -> Search:
        if not hasattr(self, "_searched"):
            self._searched = Search(self.mechanism.kernel.law, self._counts)
        return self._searched


class Strings(Mechanism, spec=laws.Strings):
    """Text with no list of answers. Its tally has `top(count)` and `estimate(candidates=...)`.

    `max_length` counts UTF-8 bytes after NFC, and longer text is an error unless `truncate=True`.
    An `alphabet` refuses every other character, and so narrows the search. `missing` is the label
    under which missing and empty answers are counted.
    """

    _encoder_class, _kernel_class, _decoder_class = TextEncoder, StringsKernel, TextDecoder
    _tally_class = StringsTally
    max_length: int
    alphabet: str | None
    truncate: bool
    missing: str | None

    def __init__(
        self,
        *,
        epsilon: Epsilon,
        max_length: int,
        alphabet: str | None = None,
        truncate: bool = False,
        missing: str | None = None,
    ) -> None:
        ratio = ratio_for(checked_epsilon(epsilon))
        # Only here: in a description's sorted alphabet, NFC could join an accent to its neighbour.
        texts = Texts.checked(max_length, in_nfc(alphabet), truncate, missing)
        size = best_size(laws.PRIME, laws.PRIME, ratio)
        p, _ = subset_rates(laws.PRIME, size, ratio)
        self._join(laws.Strings(texts, _rows_for(texts.max_length), size, p))

    def _join(self, law: laws.Strings) -> None:
        super()._join(law)
        vars(self).update(asdict(law.domain))

    def _summary(self) -> str:
        letters = f" from {counted(len(self.alphabet), 'character')}" if self.alphabet else ""
        return f"text of up to {counted(self.max_length, 'byte')}{letters}"


def _rows_for(max_length: int) -> tuple[int, ...]:
    """How many rows hash each length, which is also how the people are split.

    Early bytes get more, because every string has them. The first has few values to tell apart.
    """
    total = max(512, 12 * max_length)
    weights = [10**6 // (length + 4) for length in range(1, max_length + 1)]
    weights[0] //= 3
    confirming, counting = total // 8, total // 5
    spare = total - confirming - counting - 4 * max_length
    searching = [4 + spare * weight // sum(weights) for weight in weights]
    return (*searching, confirming, total - confirming - sum(searching))
