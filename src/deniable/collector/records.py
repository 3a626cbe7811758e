"""How one submission's reports are laid out in bytes."""

from collections.abc import Mapping

import numpy as np

from deniable.bulk.bits import Rows
from deniable.mechanisms.reports import Origin, trusted_reports
from deniable.survey.responses import SurveyReports
from deniable.survey.survey import Survey

_PLACE = np.dtype("<u2")


class Layout:
    """A survey's records all have one width, so a batch of them is one array.

    A record starts with the reports that are always sent, end to end. If the survey draws a unit,
    there follow that unit's place in two bytes, and its report, padded with zeros. Units go in the
    order of their ids, because the survey file may list them differently after a restart. Only a
    shuffler has records of a survey with a shuffler, and their reports are sealed.
    """

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self._always, self.spans, start = sorted(survey.always_sent), {}, 0
        for name in self._always:
            self.spans[name] = slice(start, start := start + survey.sent_bytes(name))
        self._mark = slice(start, start := start + _PLACE.itemsize)
        self._places = {name: place for place, name in enumerate(sorted(survey.alternatives))}
        for name in self._places:
            self.spans[name] = slice(start, start + survey.sent_bytes(name))
        self.width = max(span.stop for span in self.spans.values())

    def pack(self, reports: Mapping[str, list[bytes]], drawn: list[str] | None) -> list[bytes]:
        """Records from each unit's rows. `drawn` has each record's drawn unit, if there is one."""
        parts = [reports[name] for name in self._always]
        if drawn is not None:
            rows = {name: iter(column) for name, column in reports.items()}
            marks = {
                name: self._places[name].to_bytes(_PLACE.itemsize, "little") for name in {*drawn}
            }
            width = self.width - self._mark.start
            parts.append([(marks[name] + next(rows[name])).ljust(width, b"\0") for name in drawn])
        return list(map(b"".join, zip(*parts, strict=True)))

    def rows(self, records: bytes) -> Rows:
        return np.frombuffer(records, np.uint8).reshape(-1, self.width)

    def unpack(
        self, rows: Rows, round: str | None = None, sources: frozenset[str] = frozenset()
    ) -> SurveyReports:
        """The submissions in records, taken on trust."""
        held = drawn = None
        if self._places:
            held = np.ascontiguousarray(rows[:, self._mark]).view(_PLACE).ravel()
            drawn = np.argsort([self._places[name] for name in self.survey.alternatives])[held]
        reports = {}
        for name, unit in self.survey.units.items():
            chosen = rows[held == self._places[name]] if name in self._places else rows
            data = np.ascontiguousarray(chosen[:, self.spans[name]])
            origin = Origin(round=round, question=name, sources=sources)
            reports[name] = trusted_reports(unit.mechanism, data, origin)
        return SurveyReports(self.survey, len(rows), reports, drawn)
