"""The results of a survey, of a simulation or of an analysis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from deniable.device.errors import UnknownKeyError, suggestion
from deniable.estimation.base import BaseEstimate, Basis, entry_of
from deniable.render import formats
from deniable.render.display import MOST_PRINTED, MOST_ROWS
from deniable.render.epsilon import epsilon_meaning
from deniable.render.frames import frame_of
from deniable.render.tables import Displayed, Table
from deniable.survey.survey import Survey


@dataclass(frozen=True)
class Finding:
    """All that is known about one question."""

    estimate: BaseEstimate
    notes: Sequence[str] = ()  # Besides the estimate's own.
    by: str | None = None
    groups: Mapping[str, BaseEstimate] = field(default_factory=dict)
    more: Mapping[str, Any] = field(default_factory=dict)  # Further keys of the JSON entry.

    def entry(self, limit: int | None = None) -> dict[str, Any]:
        entry = entry_of(self.estimate, limit, self.notes)
        if self.groups:
            groups = {label: entry_of(group, limit) for label, group in self.groups.items()}
            entry |= {"by": self.by, "groups": groups}
        return entry | dict(self.more)


class Results(Displayed):
    """An estimate for each question: `results["sales"]`. Get them from `deniable.estimate`."""

    def __init__(
        self,
        findings: Mapping[str, Finding],
        survey: Survey | None = None,
        round: str | None = None,
    ) -> None:
        self._findings, self._survey, self._round = findings, survey, round

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `deniable estimate`."""
        return document_of(self)

    def to_pandas(self) -> Any:
        """A DataFrame with the rows and columns of the command's CSV."""
        return frame_of(self.as_rows())

    def to_html(self) -> str:
        """A whole web page for lay readers, which needs no script and no network."""
        from deniable.render.page import results_page

        document, survey = document_of(self, MOST_ROWS), self._survey
        if survey is None:
            return results_page(document)
        protected = any(question.protect for question in survey.questions.values())
        return results_page(
            document,
            title=survey.title,
            texts={name: question.text for name, question in survey.questions.items()},
            privacy=epsilon_meaning(survey.epsilon) if protected else "",
        )

    def as_rows(self) -> list[dict[str, Any]]:
        return list(formats.results_rows(document_of(self)))

    def as_tables(self) -> Sequence[Table]:
        return list(formats.results_tables(document_of(self, MOST_PRINTED)))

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
    findings = results._findings
    estimates = [
        estimate
        for found in findings.values()
        for estimate in (found.estimate, *found.groups.values())
    ]
    first = estimates[0] if estimates else Basis
    document: dict[str, Any] = {
        "simulated": any(estimate.simulated for estimate in estimates),
        "confidence": first.confidence,
        "interval": first.interval,
        "questions": {name: finding.entry(limit) for name, finding in findings.items()},
    }
    for name, question in (results._survey.questions if results._survey else {}).items():
        if name in findings:
            document["questions"][name]["type"] = question.type
    return document if results._round is None else document | {"round": results._round}
