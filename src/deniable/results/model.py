"""The results of a survey, of a simulation or of an analysis."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from deniable.device.errors import UnknownKeyError, suggestion
from deniable.device.survey import Collection
from deniable.estimation.base import Basis
from deniable.render import formats
from deniable.render.display import MOST_PRINTED, MOST_ROWS, remarks_of
from deniable.render.epsilon import epsilon_meaning
from deniable.render.frames import frame_of
from deniable.render.tables import Displayed, Table, tables_html
from deniable.render.writers import columns_of
from deniable.reports.header import ROUND
from deniable.results.groups import Entries, Finding
from deniable.results.merging import Merger
from deniable.survey.survey import Survey


class Results(Displayed):
    """An estimate for each question: `results["sales"]`. Get them from `deniable.estimate`."""

    def __init__(
        self,
        findings: Mapping[str, Finding],
        survey: Survey | None = None,
        round: str | None = None,
    ) -> None:
        self._findings, self._survey, self._round = findings, survey, round
        self._is_merged = False

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `deniable estimate`."""
        return document_of(self)

    def to_pandas(self) -> Any:
        """A DataFrame with the rows and columns of the command's CSV, and `attrs["notes"]`."""
        frame, document = frame_of(self.as_rows()), lazy_document(self)
        notes = formats.results_notes(document, remarks_of)
        frame = frame[columns_of([dict.fromkeys(frame)])]
        frame.attrs["notes"] = [*formats.results_warnings(document), *notes]
        return frame

    def to_html(self, language: str | None = None) -> str:
        """A whole web page for lay readers, which needs no script and no network."""
        from deniable.render.page import results_page

        shown = passed_on(self, language)  # A page must be drawn from this, never from `self`.
        document, survey = lazy_document(shown, MOST_ROWS), shown._survey
        whole = {name: Entries(found.groups, None) for name, found in shown._findings.items()}
        if survey is None:
            return results_page(document, whole=whole)
        protected = any(question.protect for question in survey.questions.values())
        return results_page(
            document,
            whole=whole,
            title=survey.title,
            texts={name: question.text for name, question in survey.questions.items()},
            privacy=epsilon_meaning(survey.epsilon) if protected else "",
        )

    def as_rows(self) -> list[dict[str, Any]]:
        return list(formats.results_rows(lazy_document(self)))

    def as_tables(self) -> Sequence[Table]:
        return list(formats.results_tables(lazy_document(self, MOST_PRINTED)))

    def __repr__(self) -> str:
        tables = formats.results_tables(lazy_document(self, MOST_PRINTED))
        return "\n\n".join(table.text() for table in tables)

    def _repr_html_(self) -> str:
        return tables_html(formats.notebook_tables(lazy_document(self, MOST_PRINTED)))

    def __getitem__(self, question: str) -> Any:
        if question not in self._findings:
            raise UnknownKeyError(
                f"There are no results for {question!r}. {suggestion(question, self)}"
            )
        return self._findings[question].estimate

    def __iter__(self) -> Iterator[str]:
        return iter(self._findings)

    def __len__(self) -> int:
        return len(self._findings)


def document_of(results: Results, limit: int | None = None) -> dict[str, Any]:
    """The one JSON shape of the commands and the collector, with up to `limit` rows an entry."""
    document = lazy_document(results, limit)
    for entry in document["questions"].values():
        if "groups" in entry:
            entry["groups"] = dict(entry["groups"])
    return document


def lazy_document(results: Results, limit: int | None = None) -> dict[str, Any]:
    """The same, but each group's entry is made when it is read."""
    findings = results._findings
    first = next((found.estimate for found in findings.values()), Basis)
    document: dict[str, Any] = {
        "simulated": any(found.simulated for found in findings.values()),
        "confidence": first.confidence,
        "interval": first.interval,
        "questions": dict(entries_of(results, limit)),
    }
    return document if results._round is None else document | {"round": results._round}


def entries_of(results: Results, limit: int | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """The document's questions, one at a time."""
    questions = results._survey.questions if results._survey else {}
    for name, finding in results._findings.items():
        entry = finding.entry(limit)
        yield name, entry | {"type": questions[name].type} if name in questions else entry


def passed_on(results: Results, language: str | None = None) -> Results:
    """What a page or a collector shows: nothing in it is about fewer than `min_respondents`."""
    if results._is_merged:
        return results
    survey, findings, round = results._survey, results._findings, results._round
    merger = Merger(
        (survey.collection if survey else Collection()).min_respondents, language or "en"
    )
    is_trend = round is not None and any(found.by == ROUND for found in findings.values())
    merged = Results(
        merger.rounds(findings) if is_trend else merger.groups(findings), survey, round
    )
    merged._is_merged = True
    return merged
