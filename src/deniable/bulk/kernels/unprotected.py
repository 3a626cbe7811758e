"""Ticks, numbers and texts that are sent as answered, in bulk."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.bits import Rows
from deniable.bulk.columns import as_column, single_answer, whole_array
from deniable.bulk.encoders import (
    CategoryEncoder,
    Encoder,
    NumberEncoder,
    TextEncoder,
    TicksEncoder,
)
from deniable.bulk.kernels.base import Kernel, L, impossible_report
from deniable.bulk.kernels.numeric import given_numbers
from deniable.bulk.randomness import RandomSource
from deniable.device.errors import InvalidValueError
from deniable.device.laws.strings import PADDING
from deniable.device.laws.unprotected import (
    NO_NUMBER,
    UnprotectedNumber,
    UnprotectedText,
    UnprotectedTicks,
)

_PAD = bytes([PADDING])


class AsAnsweredKernel(Kernel[L]):
    encoder_class: type[Encoder[Any]]

    def rows(self, prepared: NDArray[Any]) -> Rows:
        """The reports of an encoder's codes."""
        return prepared

    def sample(self, prepared: NDArray[Any], source: RandomSource) -> Rows:
        return self.rows(prepared)

    def log_likelihood(self, data: Rows, answer: Any) -> NDArray[np.float64]:
        own = self.rows(self.encoder_class(self.law.domain).encode(single_answer(answer)))
        return np.where((data == own).all(axis=1), 0, -np.inf)


class UnprotectedTicksKernel(AsAnsweredKernel[UnprotectedTicks]):
    encoder_class = TicksEncoder

    @property
    def tally_size(self) -> int:
        return self.law.report_bits

    def possible(self, data: Rows) -> NDArray[np.bool_]:
        return np.ones(len(data), bool)

    def supports(self, data: Rows, code: int) -> NDArray[np.bool_]:
        return bits.bit_at(data, code)

    def count(self, data: Rows) -> NDArray[np.int64]:
        return bits.column_counts(data, self.tally_size)

    def decode(self, data: Rows) -> NDArray[Any]:
        """1 for "ticked" and 0 for "not ticked"."""
        return bits.unpack(data, self.tally_size).astype(np.int8)

    def undecode(self, values: Any) -> Rows:
        return bits.pack(CategoryEncoder(self.law.domain.options).indicators(values, "The reports"))


class ValuesKernel(AsAnsweredKernel[L]):
    """Its tally lists each distinct answer, since no fixed set of counts would keep them exact.

    It holds how many there are, how often each was given, and then the answers in increasing
    order. So equal reports give equal integers, in whatever order they were added.
    """

    tally_size = 0
    tally_version = 2

    @abstractmethod
    def _packed(self, values: NDArray[Any]) -> NDArray[np.int64]:
        """Answers as whole words."""

    @abstractmethod
    def _unpacked(self, words: NDArray[np.int64], count: int) -> NDArray[Any]:
        """The inverse of `_packed`."""

    def listed(self, counts: NDArray[np.int64]) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """A tally's distinct answers, as `decode` gives them, and how often each was given."""
        distinct = int(counts[0]) if len(counts) else 0
        return self._unpacked(counts[1 + distinct :], distinct), counts[1 : 1 + distinct]

    def count(self, data: Rows) -> NDArray[np.int64]:
        return self._summed(self.decode(data), 1)

    def merge(self, first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
        if not (len(first) and len(second)):
            return np.concatenate([first, second])
        values, times = zip(self.listed(first), self.listed(second), strict=True)
        return self._summed(np.concatenate(values), np.concatenate(times))

    def _summed(self, values: NDArray[Any], times: Any) -> NDArray[np.int64]:
        if not len(values):
            return np.zeros(0, np.int64)
        # Asking for the index gets the stable sort, which joins two sorted lists in one pass.
        distinct, _, places = np.unique(values, return_index=True, return_inverse=True)
        sums = np.zeros(len(distinct), np.int64)
        np.add.at(sums, places, times)
        return np.concatenate([[len(distinct)], sums, self._packed(distinct)])

    def written(self, counts: NDArray[np.int64]) -> list[Any]:
        """Pairs of an answer and its count. JSON has no NaN, so a missing number is `None`."""
        pairs = zip(*(column.tolist() for column in self.listed(counts)), strict=True)
        return [[value if value == value else None, times] for value, times in pairs]

    def read_tally(self, n: int, counts: Any) -> NDArray[np.int64]:
        try:
            given = dict(counts)
        except (TypeError, ValueError):
            raise InvalidValueError("counts must be pairs of an answer and its count.") from None
        times = whole_array(list(given.values()), "counts", 1, n) if given else np.zeros(0, int)
        if times.ndim != 1 or sum(times.tolist()) != n:
            raise InvalidValueError(
                f"counts must list each answer once, and add up to n = {n:,}. Check them."
            )
        rows = self.undecode(list(given))
        if not (valid := self.possible(rows)).all():
            raise impossible_report(valid.argmin())
        return self._summed(self.decode(rows), times)


class UnprotectedNumberKernel(ValuesKernel[UnprotectedNumber]):
    encoder_class = NumberEncoder

    def rows(self, prepared: NDArray[Any]) -> Rows:
        words = (prepared + 0.0).view(np.uint64)
        words[np.isnan(prepared)] = NO_NUMBER
        return bits.integers_to_rows(words, 8)

    def possible(self, data: Rows) -> NDArray[np.bool_]:
        domain, words = self.law.domain, bits.rows_to_integers(data)
        numbers, negative_zero = words.view("<f8"), words == 1 << 63
        inside = (domain.low <= numbers) & (numbers <= domain.high) & ~negative_zero
        return np.asarray(inside | (words == NO_NUMBER) & (domain.label is not None))

    def decode(self, data: Rows) -> NDArray[Any]:
        """A missing answer that is counted apart is NaN."""
        return bits.rows_to_integers(data).view("<f8").astype(np.float64)

    def undecode(self, values: Any) -> Rows:
        return self.rows(given_numbers(values))

    def _packed(self, values: NDArray[Any]) -> NDArray[np.int64]:
        return values.view(np.int64)

    def _unpacked(self, words: NDArray[np.int64], count: int) -> NDArray[Any]:
        return words.view(np.float64)


class UnprotectedTextKernel(ValuesKernel[UnprotectedText]):
    encoder_class = TextEncoder

    def decode(self, data: Rows) -> NDArray[Any]:
        """A missing answer is its label."""
        label = TextEncoder(self.law.domain).label
        return np.array([label(row.tobytes()) for row in data], object)

    def undecode(self, values: Any) -> Rows:
        """Not by the encoder, which would normalize a text and so change the report."""
        domain, rows = self.law.domain, []
        texts, indices = as_column(values).dictionary()
        for position, index in enumerate(indices.tolist()):
            text = "" if domain.missing and texts[index] == domain.missing else texts[index]
            row = text.encode(errors="surrogatepass") if isinstance(text, str) else None
            if row is None or len(row) > domain.max_length:
                raise impossible_report(position)
            rows.append(row.ljust(domain.max_length, _PAD))
        return bits.bytes_to_rows(rows, domain.max_length)

    def _packed(self, values: NDArray[Any]) -> NDArray[np.int64]:
        joined = _PAD.join(text.encode() for text in values)
        return np.frombuffer(joined + _PAD * (-len(joined) % 8), "<i8")

    def _unpacked(self, words: NDArray[np.int64], count: int) -> NDArray[Any]:
        parts = words.astype("<i8", copy=False).tobytes().split(_PAD)
        return np.array([part.decode() for part in parts[:count]], object)
