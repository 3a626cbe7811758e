"""Integer sums of reports, and the file that holds them."""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.kernels.base import MOST_REPORTS
from deniable.device.canonical import check_version, parse_json
from deniable.device.errors import InvalidValueError, counted, naming
from deniable.device.exact import whole_number
from deniable.device.repeated import Repeated
from deniable.estimation.base import Basis
from deniable.estimation.intervals import check_confidence
from deniable.mechanisms import registry
from deniable.mechanisms.parts import Parts, require_same
from deniable.mechanisms.reports import Origin
from deniable.render.catalogue import say
from deniable.render.epsilon import epsilon_text
from deniable.system import storage

FORMAT = "deniable-tally"
VERSION = 2  # The newest.


class Tally:
    """All that the curator needs from `n` reports. Tallies of different people add with `+`.

    For a mechanism over categories, `counts` has the number of reports that support each. For a
    number or a text that is sent as answered it is packed, and is given as pairs of an answer and
    its count.
    """

    __slots__ = ("_counts", "_mechanism", "_n", "origin")
    _counts: NDArray[np.int64]
    _mechanism: Parts
    _n: int
    origin: Origin

    def __new__(cls, mechanism: Parts, *, n: int, counts: Any) -> "Tally":
        n = whole_number(n, "n", 0, MOST_REPORTS)
        array = mechanism.kernel.read_tally(n, mechanism.encoder.in_order(counts))
        return trusted_tally(mechanism, n, array, Origin())

    @property
    def mechanism(self) -> Any:
        return self._mechanism

    @property
    def n(self) -> int:
        return self._n

    @property
    def counts(self) -> NDArray[np.int64]:
        return self._counts

    @property
    def simulated(self) -> bool:
        """Whether any report in it was made with `insecure_seed`."""
        return self.origin.simulated

    def estimate(self, *, confidence: float = 0.95, interval: str = "exact") -> Any:
        """The unbiased `Estimate`, with intervals.

        An "exact" interval holds for one category, "simultaneous" ones for all at once, and an
        "anytime" one however often you look while reports come in.
        """
        return self._mechanism.decoder.estimate(self._counts, self._basis(confidence, interval))

    def save(self, path: storage.PathLike) -> None:
        """Write a tally file, which carries the mechanism."""
        if not self.origin.sources:
            # Kept, so that two copies of this tally are known to be the same people.
            sources = self.origin.batches or frozenset([os.urandom(16).hex()])
            self.origin = replace(self.origin, sources=sources)
        document = {
            "format": FORMAT,
            "version": self._mechanism.kernel.tally_version,
            "mechanism": self._mechanism.to_dict(),
            "fingerprint": self._mechanism.fingerprint,
            "simulated": self.simulated,
            "question": self.origin.question,
            "round": self.origin.round,
            "sources": sorted(self.origin.sources),
            "n": self._n,
            "counts": self._mechanism.kernel.written(self._counts),
        }
        storage.write_text(path, json.dumps(document, ensure_ascii=False) + "\n")

    @staticmethod
    def load(path: storage.PathLike) -> "Tally":
        """Read a file that `save` wrote."""
        content = storage.read_bytes(path)
        with naming(path):
            return _from_document(parse_json(content, "tally file"))

    def __add__(self, other: "Tally") -> "Tally":
        if not isinstance(other, Tally):
            return NotImplemented
        require_same(self._mechanism, other._mechanism, "These tallies have different mechanisms")
        origin = self.origin.merged(other.origin)
        if self.origin.loaded & other.origin.loaded:
            warnings.warn(
                "These tally files were made from the same reports, so their sum counts the same "
                "people twice and its intervals are too narrow. Add each only once.",
                stacklevel=2,
            )
        counts = self._mechanism.kernel.merge(self._counts, other._counts)
        return trusted_tally(self._mechanism, self._n + other._n, counts, origin)

    def __radd__(self, other: int) -> "Tally":
        return self if type(other) is int and other == 0 else NotImplemented  # sum() starts at 0.

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tally):
            return NotImplemented
        same = self._mechanism == other._mechanism and self._n == other._n
        return same and np.array_equal(self._counts, other._counts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally._trusted, (self._mechanism, self._n, self._counts, self.origin)

    def __repr__(self) -> str:
        kind = "simulated report" if self.simulated else "report"
        return f"<Tally of {counted(self._n, kind)} from {self._mechanism!r}>"

    @staticmethod
    def _trusted(*parts: Any) -> "Tally":
        return trusted_tally(*parts)  # Pickles name this method.

    def _basis(self, confidence: float, interval: str) -> Basis:
        check_confidence(confidence, interval)
        if not self._n:
            raise InvalidValueError("There are no reports to estimate from. Aggregate some first.")
        mechanism = self._mechanism
        notes = list(filter(None, [mechanism.decoder.doubt(self._counts, self._n)]))
        if isinstance(mechanism.spec, Repeated):
            lasting = epsilon_text(mechanism.spec.permanent.epsilon)
            notes.append(say("results.over_all_rounds", epsilon=lasting))
        return Basis(
            self._n,
            mechanism.epsilon,
            mechanism.spec.name,
            mechanism.spec.domain.kind,
            float(confidence),
            interval,
            self.simulated,
            tuple(notes),
        )


def trusted_tally(mechanism: Parts, n: int, counts: NDArray[np.int64], origin: Origin) -> Tally:
    """Wrap sums that are known to be valid, and that no one else will write to."""
    tally = object.__new__(getattr(mechanism, "_tally_class", Tally))
    counts.flags.writeable = False
    tally._mechanism, tally._n, tally._counts, tally.origin = mechanism, n, counts, origin
    return tally


def empty_tally(mechanism: Parts, question: str | None = None) -> Tally:
    counts = np.zeros(mechanism.kernel.tally_size, np.int64)
    return trusted_tally(mechanism, 0, counts, Origin(question=question))


def with_origin(tally: Tally, origin: Origin) -> Tally:
    return trusted_tally(tally.mechanism, tally.n, tally.counts, origin)


def _from_document(document: Mapping[str, Any]) -> Tally:
    if document.get("format") != FORMAT:
        raise InvalidValueError("This is not a tally file. Give one that Tally.save wrote.")
    check_version(document, "tally file", VERSION)
    mechanism = registry.from_dict(document.get("mechanism", {}))
    simulated, sources = document.get("simulated"), document.get("sources")
    labels = document.get("round"), document.get("question")
    if (
        document.get("fingerprint") != mechanism.fingerprint
        or not isinstance(simulated, bool)
        or not (isinstance(sources, list) and all(isinstance(item, str) for item in sources))
        or not all(label is None or isinstance(label, str) for label in labels)
    ):
        raise InvalidValueError(
            "This tally file was changed after it was written: its fingerprint or its origin "
            "does not fit. Copy it again from where it was made."
        )
    tally = Tally(mechanism, n=document.get("n", -1), counts=document.get("counts"))
    return with_origin(tally, Origin(simulated, *labels, frozenset(sources), frozenset(sources)))
