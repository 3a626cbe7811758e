"""How many devices it takes to see a change between two rounds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from deniable.bulk.scales import ends_on_scale
from deniable.device.errors import InvalidValueError
from deniable.device.shuffling import Shuffler
from deniable.mechanisms.base import Mechanism
from deniable.planning.budget import budget_notes
from deniable.planning.expected import Variance, variances
from deniable.planning.margins import reports_needed, z_of
from deniable.planning.promises import epsilon_notes, shuffler_entry, shuffler_of
from deniable.render.catalogue import look_up, plain, say
from deniable.render.display import confidence_text
from deniable.render.epsilon import json_epsilon
from deniable.render.tables import Displayed, Table
from deniable.survey.question_types import QUESTION_TYPES, type_name
from deniable.survey.survey import Survey

POWER = 0.8


@dataclass(frozen=True, repr=False)
class ChangePlan(Displayed):
    """The devices in each of two rounds with which a test sees `change`, with chance `power`."""

    epsilon: float
    change: float
    power: float
    confidence: float
    _rows: Sequence[Mapping[str, Any]]
    _notes: Sequence[str]
    _shuffler: Shuffler | None = None

    @property
    def needed(self) -> dict[str, int]:
        """By question."""
        return {row["question"]: row["respondents"] for row in self._rows}

    @property
    def respondents(self) -> int:
        """Enough for every question."""
        return max(self.needed.values())

    def to_dict(self) -> dict[str, Any]:
        stated = ("change", "power", "confidence", "respondents")
        return {
            "epsilon": json_epsilon(self.epsilon),
            **shuffler_entry(self._shuffler),
            **{key: getattr(self, key) for key in stated},
            "questions": {row.pop("question"): row for row in self.as_rows()},
            "notes": plain(list(self._notes)),
        }

    def as_rows(self) -> list[dict[str, Any]]:
        return [dict(row) for row in self._rows]

    def as_tables(self) -> Sequence[Table]:
        rows = [[x["question"], _change_text(x), f"{x['respondents']:,}"] for x in self._rows]
        confidence = confidence_text(self.confidence)
        title = say("plan.change.title", power=f"{self.power:.0%}", confidence=confidence)
        words = look_up("plan.change")
        table = Table(title, words["header"], rows, [words["legend"]], left=(0, 1))
        return [table, Table("", notes=self._notes)]


def plan_change(fixed: Survey | Mechanism, change: float, confidence: float) -> ChangePlan:
    if not 1e-9 <= change < 1:
        raise InvalidValueError(
            "change is a share, or a part of a number's range, so it must be between 0 and 1; "
            f"got {change:g}. For two percentage points, write 0.02."
        )
    shuffler = shuffler_of(fixed)
    notes = epsilon_notes(fixed.epsilon, shuffler)
    if isinstance(fixed, Survey):
        found = variances(fixed)
        asked = {name: (q.sent_type, q.spec) for name, q in fixed.questions.items()}
        notes += budget_notes(fixed)
    else:
        kind = type_name(fixed.spec)
        found, asked = {kind: Variance.of(fixed)}, {kind: (kind, fixed.spec)}
    z, rows = z_of(confidence) + NormalDist().inv_cdf(POWER), []
    for name, (kind, spec) in asked.items():
        of, size = QUESTION_TYPES[kind].margin_of, change
        if of != "share":
            domain: Any = spec.domain
            low, high = ends_on_scale(domain)
            of, size = "log mean" if domain.scale == "log" else of, change * (high - low)
        # Each of the two rounds adds its variance to the difference.
        needed = reports_needed(2 * found[name].worst, size, z)
        needed = max(needed, shuffler.crowd) if shuffler else needed
        rows.append({"question": name, "of": of, "change": size, "respondents": needed})
    return ChangePlan(fixed.epsilon, change, POWER, confidence, rows, notes, shuffler)


def _change_text(row: Mapping[str, Any]) -> str:
    if row["of"] == "share":
        return say("plan.points", points=f"{100 * row['change']:g}")
    if row["of"] == "log mean":
        factor = math.exp(min(row["change"], 700))  # Beyond that, a float overflows.
        return say("plan.survey.on_the_geometric_mean", factor=f"{factor:,.4g}")
    return say("plan.change.of_the_mean", change=f"{row['change']:,.4g}")
