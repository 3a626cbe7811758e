"""The JSON that a report file carries beside its columns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from deniable.device.canonical import LARGEST_INTEGER, check_version, fingerprint_of
from deniable.device.errors import InvalidValueError
from deniable.survey.survey import Survey

FORMAT = "deniable-reports"
VERSION = 1
ROUND = "round"
SIMULATED_COLUMN = "deniable_simulated"  # An export's mark, which an import keeps.


@dataclass(frozen=True)
class Header:
    """What a report file holds. None of it depends on a true answer."""

    survey: Survey
    rows: int
    simulated: bool
    sources: frozenset[str]
    rounds: tuple[str, ...]  # Empty unless every row has a round.
    kept: tuple[str, ...]

    @property
    def round_column(self) -> str | None:
        return round_column(self.survey, self.kept) if self.rounds else None

    def to_json(self) -> str:
        facts = self._facts()
        document = {"format": FORMAT, "version": VERSION, **facts}
        document |= {"checksum": fingerprint_of(facts), "survey": self.survey.document()}
        return json.dumps(document, ensure_ascii=False)

    @staticmethod
    def from_document(document: Mapping[str, Any]) -> "Header":
        """The inverse of `to_json`, for a parsed document that is not trusted."""
        if document.get("format") != FORMAT:
            raise damaged("its header does not name the format")
        check_version(document, "report file", VERSION)
        survey = Survey.from_document(document.get("survey", {}))
        rows, simulated = document.get("rows"), document.get("simulated")
        if not (type(rows) is int and 0 <= rows <= LARGEST_INTEGER and type(simulated) is bool):
            raise damaged("its header lacks `rows` or `simulated`")
        sources, rounds, kept = (_texts(document, key) for key in ("sources", "rounds", "kept"))
        header = Header(survey, rows, simulated, frozenset(sources), rounds, kept)
        # Parquet's own checksums cover the pages, but not the footer, where this is stored.
        if not sources or document.get("checksum") != fingerprint_of(header._facts()):
            raise damaged("its header does not match its checksum")
        return header

    def _facts(self) -> dict[str, Any]:
        return {
            "fingerprint": self.survey.fingerprint,
            "rows": self.rows,
            "simulated": self.simulated,
            "sources": sorted(self.sources),
            "rounds": list(self.rounds),
            "kept": list(self.kept),
        }


def round_column(survey: Survey, kept: tuple[str, ...]) -> str:
    """The column of rounds, which gives way to a question or a kept column of the same name."""
    name = ROUND
    while name in survey.units or name in kept:
        name = "_" + name
    return name


def damaged(reason: str) -> InvalidValueError:
    return InvalidValueError(
        f"This report file is damaged or was changed: {reason}. "
        "Copy it again from where it was made."
    )


def _texts(document: Mapping[str, Any], key: str) -> tuple[str, ...]:
    items = document.get(key)
    if not isinstance(items, list) or not all(
        isinstance(item, str) and item.encode(errors="replace").decode() == item for item in items
    ):
        raise damaged(f"its header lacks `{key}`")
    return tuple(items)
