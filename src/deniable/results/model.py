"""The results of a survey, of a simulation or of an analysis."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from deniable.bulk.groups import group_text
from deniable.device.collection import Collection
from deniable.device.errors import InvalidValueError, UnknownKeyError, listing, suggestion
from deniable.estimation.base import Basis
from deniable.estimation.joint.estimate import TableEstimate, arranged
from deniable.render import formats
from deniable.render.catalogue import ENGLISH, plain
from deniable.render.differences import printout
from deniable.render.display import MOST_PRINTED, MOST_ROWS, entries_in, remarks_of
from deniable.render.frames import frame_of
from deniable.render.grid import MOST_CELLS
from deniable.render.tables import Displayed, Printout, Table, tables_html
from deniable.render.voice import Voice
from deniable.render.writers import columns_of
from deniable.reports.header import ROUND
from deniable.results.comparing import compared
from deniable.results.groups import Entries, Finding, shuffled_of
from deniable.results.labels import group_names, questions_of, worded
from deniable.results.merging import Merger
from deniable.results.shuffled import shuffled_key
from deniable.survey.survey import Survey
from deniable.system.paths import natural_order


class Results(Displayed):
    """Estimates: `results["sales"]`, or a table's `results["sex", "job"]`. See `dn.estimate`."""

    def __init__(
        self,
        findings: Mapping[str, Finding],
        survey: Survey | None = None,
        round: str | None = None,
    ) -> None:
        self._findings, self._survey, self._round = findings, survey, round
        self._merged_in = ""  # The language, once `passed_on` has made them.

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `deniable estimate`."""
        return plain(document_of(self))

    def to_pandas(self) -> Any:
        """A DataFrame with the rows and columns of the command's CSV, and `attrs["notes"]`."""
        frame, document = frame_of(self.as_rows()), lazy_document(self)
        notes = formats.results_notes(document, remarks_of)
        frame = frame[columns_of([dict.fromkeys(frame)])]
        frame.attrs["notes"] = [*formats.results_warnings(document), *notes]
        return frame

    def to_html(self, language: str | None = None) -> str:
        """A whole web page for lay readers, which needs no script and no network.

        `language` is a tag such as "de". The default is the survey's, and otherwise English.
        """
        from deniable.results.page import for_page, page_of

        if not isinstance(language, str | None):
            raise InvalidValueError(f'language must be a tag, such as "de"; got {language!r}.')
        shown = copy(passed_on(self, language))  # A page is drawn from this, never from `self`.
        shown._findings = {name: for_page(found) for name, found in shown._findings.items()}
        document = lazy_document(shown, MOST_ROWS)
        return page_of(document, shown._findings, shown._survey, shown._merged_in)

    def compare(self, first: str | int, second: str | int) -> Printout:
        """The second group or round less the first, with intervals. It needs `by=`.

        The result prints as tables, and has `to_dict()`.
        """
        return printout(compared(self._findings, self._survey, *map(group_text, (first, second))))

    def as_rows(self) -> list[dict[str, Any]]:
        return list(formats.results_rows(lazy_document(self)))

    def as_tables(self) -> Sequence[Table]:
        return list(formats.results_tables(lazy_document(self, MOST_PRINTED)))

    def __repr__(self) -> str:
        tables = formats.results_tables(lazy_document(self, MOST_PRINTED))
        return "\n\n".join(table.text() for table in tables)

    def _repr_html_(self) -> str:
        return tables_html(formats.notebook_tables(lazy_document(self, MOST_PRINTED)))

    def __getitem__(self, question: str | tuple[str, ...]) -> Any:
        if isinstance(question, tuple):
            return self._table(question)
        if question not in self._findings:
            raise UnknownKeyError(
                f"There are no results for {question!r}. {suggestion(question, self)}"
            )
        return self._findings[question].estimate

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._findings if name not in self._tables)

    def __len__(self) -> int:
        return len(self._findings) - len(self._tables)

    @property
    def _tables(self) -> dict[str, TableEstimate]:
        estimates = {name: finding.estimate for name, finding in self._findings.items()}
        return {name: x for name, x in estimates.items() if isinstance(x, TableEstimate)}

    def _table(self, named: tuple[str, ...]) -> Any:
        if 1 < len(set(named)) == len(named):
            for table in sorted(self._tables.values(), key=len):
                if set(named) <= set(table.questions):
                    return arranged(table, named)
        fix = f"The tables with reports are {listing(self._tables)}."
        if not self._tables:
            fix = "Add tables to the survey file, or use dn.analysis.crosstab on the reports."
        if self._survey and self._survey.shuffler:
            fix = "With [shuffler], that takes a table of them in the survey file's `tables`."
        raise UnknownKeyError(f"No table holds {listing(named)} together. {fix}")


def document_of(results: Results, limit: int | None = None) -> dict[str, Any]:
    """The one JSON shape of the commands and the collector, with up to `limit` rows an entry."""
    document = lazy_document(results, limit)
    for _, entry in entries_in(document):
        if "groups" in entry:
            entry["groups"] = dict(entry["groups"])
    return document


def lazy_document(results: Results, limit: int | None = None) -> dict[str, Any]:
    """The same, but each group's entry is made when it is read. A table that fits is whole."""
    findings = results._findings
    first = next((found.estimate for found in findings.values()), Basis)
    document: dict[str, Any] = {
        "simulated": any(found.simulated for found in findings.values()),
        "confidence": first.confidence,
        "interval": first.interval,
        **shuffled_key(shuffled_of(findings)),
        **questions_and_tables(entries_of(results, limit, limit and max(limit, MOST_CELLS))),
    }
    return document if results._round is None else document | {"round": results._round}


def questions_and_tables(entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The document's two keys. It has `tables` only if there are any."""
    parts: dict[str, Any] = {"questions": {}}
    for name, entry in entries:
        parts.setdefault("tables" if entry["type"] == "table" else "questions", {})[name] = entry
    return parts


def entries_of(
    results: Results, rows: int | None, cells: int | None = None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The document's questions and tables, one at a time. `cells` is the limit for a table."""
    language = results._merged_in or ENGLISH
    for name, finding in results._findings.items():
        survey = finding.survey or results._survey
        questions = survey.questions if survey else {}
        limit = (cells or rows) if isinstance(finding.estimate, TableEstimate) else rows
        wording = partial(worded, name=name, questions=questions, language=language)
        entry = wording(finding.entry(limit))
        if finding.groups:
            by = None if _is_trend(results) else questions.get(finding.by or "")
            names = group_names(finding.groups, by, language)
            groups = {names[key]: group for key, group in finding.groups.items()}
            entry |= {"by": finding.by, "groups": Entries(groups, limit, wording)}
        yield name, entry


def passed_on(results: Results, language: str | None = None) -> Results:
    """What a page or a collector shows, in this language or the survey's. See `merging`."""
    if results._merged_in:
        return results
    survey, round = results._survey, results._round
    if survey is not None:
        language = language or survey.language
        survey = survey.in_language(language)
    least = (survey.collection if survey else Collection()).min_respondents
    findings = {
        name: replace(found, survey=found.survey and found.survey.in_language(language or ""))
        for name, found in results._findings.items()
    }
    merger = Merger(questions_of(findings, survey), least, Voice.of(language or "").language)
    if _is_trend(results):
        findings = merger.rounds(findings)
        shown = [label for found in findings.values() for label in found.groups]
        round = max(shown, key=natural_order, default=round)
    else:
        findings = merger.groups(findings)
    merged = Results(findings, survey, round)
    merged._merged_in = merger.language
    return merged


def _is_trend(results: Results) -> bool:
    """A survey without rounds may have a column of that name."""
    by = next((found.by for found in results._findings.values()), None)
    return by == ROUND and results._round is not None
