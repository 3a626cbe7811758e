"""A batch of reports."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.bits import Rows
from deniable.bulk.kernels.base import impossible_report
from deniable.device.errors import InvalidValueError, MismatchError, counted
from deniable.mechanisms.parts import Parts

_MOST_BATCHES = 100  # Adding a million single reports must not keep a million ids.


@dataclass(frozen=True)
class Origin:
    """Where reports came from. It passes from reports to their tally, and into files."""

    simulated: bool = False
    round: str | None = None  # Reports of one person in different rounds share noise.
    question: str | None = None
    sources: frozenset[str] = frozenset()  # Ids of the files and databases that were counted.
    loaded: frozenset[str] = frozenset()  # Those of them that `Tally.load` read.
    batches: frozenset[str] = frozenset()  # Ids of reports in memory, up to `_MOST_BATCHES`.

    def merged(self, other: "Origin") -> "Origin":
        if other is self or other is FRESH or other == self:
            return self
        if self.round != other.round and None not in (self.round, other.round):
            raise MismatchError(
                f"These come from different rounds ({self.round!r} and {other.round!r}), which "
                "share noise, so they do not add. Estimate each round by itself."
            )
        return Origin(
            self.simulated or other.simulated,
            other.round if self.round is None else self.round,
            self.question or other.question,
            self.sources | other.sources,
            self.loaded | other.loaded,
            self.batches | other.batches if len(self.batches) < _MOST_BATCHES else self.batches,
        )

    def with_reports(self, reports: "Reports") -> "Origin":
        full = len(self.batches) >= _MOST_BATCHES
        return self.merged(reports.origin if full else identify(reports))


FRESH = Origin()  # Shared by single reports, so that adding them up compares nothing.


class Reports:
    """Fixed-width rows of bytes, one for each respondent, with the mechanism that made them."""

    __slots__ = ("_data", "_mechanism", "origin")
    _data: Rows
    _mechanism: Parts
    origin: Origin

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("Reports come from randomize, Reports.from_bytes or Reports.from_decoded.")

    @classmethod
    def from_bytes(cls, mechanism: Parts, data: Any) -> "Reports":
        """Take in and check rows made elsewhere: any buffer of bytes, or one for each report."""
        rows = _as_rows(data, _checked(mechanism).spec.width)
        if not (valid := possible_rows(mechanism, rows)).all():
            raise impossible_report(valid.argmin())
        return trusted_reports(mechanism, rows, Origin())

    @classmethod
    def from_decoded(cls, mechanism: Parts, values: Any) -> "Reports":
        """Take in and check reports in the form that `decode` gives, such as noisy labels."""
        return cls.from_bytes(mechanism, _checked(mechanism).kernel.undecode(values))

    @property
    def mechanism(self) -> Any:
        return self._mechanism

    @property
    def data(self) -> Rows:
        """A read-only array with a row of bytes for each report."""
        return self._data

    @property
    def simulated(self) -> bool:
        """Whether the noise came from `insecure_seed`."""
        return self.origin.simulated

    def decode(self) -> NDArray[Any]:
        """The reports in readable form: noisy labels, or a row of 0 and 1 over the categories."""
        return self._mechanism.kernel.decode(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, which: Any) -> "Reports":
        if isinstance(which, tuple):
            raise IndexError("Reports have one dimension. For their bytes, index `.data`.")
        rows = self._data[which].reshape(-1, self._mechanism.spec.width)
        # A part of a file is not the file, so it does not carry the file's id.
        origin = Origin(self.simulated, self.origin.round, self.origin.question)
        return trusted_reports(self._mechanism, rows, origin)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Reports):
            return NotImplemented
        return self._mechanism == other._mechanism and np.array_equal(self._data, other._data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reports._trusted, (self._mechanism, self._data, self.origin)

    def __repr__(self) -> str:
        kind = "simulated report" if self.simulated else "report"
        return f"<{counted(len(self), kind)} from {self._mechanism!r}>"

    @staticmethod
    def _trusted(*parts: Any) -> "Reports":
        return trusted_reports(*parts)  # Pickles name this method.


def possible_rows(mechanism: Parts, rows: Rows) -> NDArray[np.bool_]:
    """Which rows of its width the mechanism can produce."""
    valid = mechanism.kernel.possible(rows) if len(rows) else np.ones(0, bool)
    if spare := mechanism.report_bits % 8:
        valid = valid & (rows[:, -1] >> spare == 0)
    return valid


def trusted_reports(mechanism: Parts, data: Rows, origin: Origin) -> Reports:
    """Wrap rows that are known to be valid, and that no one else will write to."""
    reports = object.__new__(Reports)
    data.setflags(write=False)
    reports._mechanism, reports._data, reports.origin = mechanism, data, origin
    return reports


def identify(reports: Reports) -> Origin:
    """Their origin, with an id by which a tally of them is known to hold the same people."""
    if not (reports.origin.sources or reports.origin.batches):
        reports.origin = replace(reports.origin, batches=frozenset([os.urandom(16).hex()]))
    return reports.origin


def _checked(mechanism: Parts) -> Parts:
    if not isinstance(mechanism, Parts):
        raise InvalidValueError("Give the mechanism first, and then the reports.")
    return mechanism


def _as_rows(data: Any, width: int) -> Rows:
    """A private copy of the data, n by width."""
    if (whole := _as_bytes(data)) is not None:
        data = whole
    elif isinstance(data, Iterable):
        # Arrow would otherwise make a scalar of each report, which is many times slower.
        items = data.to_pylist() if hasattr(data, "to_pylist") else list(data)
        data = _joined(items, width) if items or not isinstance(data, str) else None
    if not isinstance(data, np.ndarray) or data.dtype != np.uint8 or data.ndim not in (1, 2):
        raise InvalidValueError(
            "from_bytes takes bytes, a list or an Arrow array of bytes with none missing, or a "
            "uint8 array. For labels or rows of 0 and 1, use Reports.from_decoded."
        )
    if data.ndim == 2 and data.shape[1] != width:
        raise _wrong_width(f"rows of {data.shape[1]}", width)
    if data.size % width:
        raise _wrong_width(f"{data.size} in all", width)
    return np.array(data, order="C").reshape(-1, width)


def _joined(items: list[Any], width: int) -> Rows | None:
    """Reports end to end, or `None` if one of them is not bytes."""
    rows: list[Any] = [item if type(item) is bytes else _as_bytes(item) for item in items]
    if any(row is None for row in rows):
        return None
    rows = list(map(bytes, rows))
    if sizes := set(map(len, rows)) - {width}:
        raise _wrong_width(f"one of {min(sizes)}", width)
    return np.frombuffer(b"".join(rows), np.uint8)


def _as_bytes(data: Any) -> Rows | None:
    """What a buffer of bytes holds, in its own shape. Wider items are numbers, and not reports."""
    if hasattr(data, "as_py"):  # An Arrow scalar.
        data = data.as_py()
    elif isinstance(data, memoryview):  # Whoever makes one means its bytes.
        data = data.tobytes()
    try:
        view = memoryview(data)
    except (TypeError, ValueError):
        return None
    # Arrow calls its bytes signed. A NumPy array that says so holds numbers.
    kinds = "B" if isinstance(data, np.ndarray) else "Bbc"
    if view.format[-1:] == "s" and view.ndim == 1:  # NumPy's fixed-width bytes.
        return np.frombuffer(view.tobytes(), np.uint8).reshape(len(view), view.itemsize)
    if view.format[-1:] not in kinds or not view.ndim:
        return None
    return np.asarray(view).view(np.uint8)


def _wrong_width(got: str, width: int) -> MismatchError:
    return MismatchError(
        f"This mechanism's reports have {counted(width, 'byte')} each; got {got}. "
        "The data is cut off, or the sender uses another mechanism or other categories."
    )
