"""What an audit found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from deniable.auditing.central import CentralAudit
from deniable.device.joint import Member
from deniable.render.catalogue import look_up, plain, say
from deniable.render.display import mechanism_text
from deniable.render.epsilon import epsilon_text, json_epsilon
from deniable.render.tables import Displayed, Table

FALSE_ALARM = 1e-6


@dataclass(frozen=True, repr=False)
class Audit(Displayed):
    """The audit of one randomizer."""

    name: str
    epsilon: float  # The claim.
    exact_epsilon: float | None  # From the stored probabilities. A function has none.
    lower_bound: float  # The true epsilon is at least this, but for the false-alarm chance.
    attack: str  # What the attack that gave the bound looks at.
    answers: tuple[Any, Any]  # The two that it told apart.
    trials: int
    problems: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        """So that `assert audit(...)` cannot pass a violation."""
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """The findings, ready for JSON. An infinite epsilon is `None`."""
        return {
            "mechanism": self.name,
            "passed": self.passed,
            "epsilon": json_epsilon(self.epsilon),
            "exact_epsilon": json_epsilon(self.exact_epsilon),
            "lower_bound": self.lower_bound,
            "attack": self.attack,
            "trials": self.trials,
            "problems": plain(list(self.problems)),
        }

    def _cells(self) -> list[str]:
        exact = (
            say("audit.unknown") if self.exact_epsilon is None else epsilon_text(self.exact_epsilon)
        )
        bound = f"{math.floor(1e4 * self.lower_bound) / 1e4:.4f}"
        result = say("audit.passed" if self.passed else "audit.violation")
        return [epsilon_text(self.epsilon), exact, bound, result, self.attack]

    def as_tables(self) -> Sequence[Table]:
        title = say("audit.title", subject=mechanism_text(self.name), trials=self.trials)
        notes = self.problems or [say("audit.reading")]
        return [Table(title, look_up("audit.header"), [self._cells()], notes, left=(3, 4))]


@dataclass(frozen=True, repr=False)
class TableAudit(Audit):
    """The audit of a joint table's randomizer, whose answers are the table's cells."""

    questions: tuple[str, ...]
    cells: int

    def to_dict(self) -> dict[str, Any]:
        return {"questions": list(self.questions), "cells": self.cells, **super().to_dict()}


@dataclass(frozen=True, repr=False)
class SurveyAudit(Displayed):
    """The audit of each protected question and each table of a survey."""

    survey: str
    epsilon: float  # What one submission is claimed to cost.
    trials: int
    questions: Mapping[str, Audit]  # Those that are in no table.
    unprotected: tuple[str, ...]
    tables: Mapping[str, TableAudit] = field(default_factory=dict)
    members: Mapping[str, float] = field(default_factory=dict)  # What each one's tables cost.
    _central: CentralAudit | None = None

    @property
    def passed(self) -> bool:
        is_broken = self._central and self._central.problems
        return all(self.questions.values()) and all(self.tables.values()) and not is_broken

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `deniable audit`."""
        tables = {name: audit.to_dict() for name, audit in self.tables.items()}
        return {
            "survey": self.survey,
            "passed": self.passed,
            "epsilon": json_epsilon(self.epsilon),
            "false_alarm": FALSE_ALARM,
            "questions": {name: audit.to_dict() for name, audit in self.questions.items()},
            "unprotected": list(self.unprotected),
            **({"tables": tables, "members": dict(self.members)} if tables else {}),
            **({"shuffler": self._central.to_dict()} if self._central else {}),
        }

    def as_rows(self) -> list[dict[str, Any]]:
        rows = [
            {"question": name, **Audit.to_dict(audit), "problems": _problems(audit)}
            for name, audit in {**self.questions, **self.tables}.items()
        ]
        rows += [
            {"question": name, "mechanism": Member.name, "epsilon": epsilon}
            for name, epsilon in self.members.items()
        ]
        if central := self._central:
            found = central.to_dict()
            found |= {"problems": " ".join(found["problems"])}
            rows.append({"question": "", "mechanism": "shuffler", **found})
        return rows + [{"question": name, "mechanism": "unprotected"} for name in self.unprotected]

    def _tables_by_law(self) -> dict[str, Audit]:
        """Tables that shared an audit get one row."""
        alike: dict[TableAudit, list[str]] = {}
        for name, audit in self.tables.items():
            alike.setdefault(replace(audit, questions=()), []).append(name)
        titled: dict[str, Audit] = {}
        for audit, (first, *rest) in sorted(alike.items(), key=lambda pair: pair[0].cells):
            key = "audit.tables" if rest else "audit.table"
            titled[say(key, id=first, more=len(rest), cells=audit.cells)] = audit
        return titled

    def as_tables(self) -> Sequence[Table]:
        audits = [*self.questions.items(), *self._tables_by_law().items()]
        rows = [[name, mechanism_text(audit.name), *audit._cells()] for name, audit in audits]
        for name, cost in self.members.items():
            rows.append([name, mechanism_text(Member.name), *[epsilon_text(cost)] * 2, "", "", ""])
        unaudited = [mechanism_text("unprotected"), "", "", "", say("audit.unprotected"), ""]
        rows += [[name, *unaudited] for name in self.unprotected]
        notes = [f"{name}: {problem}" for name, audit in audits for problem in audit.problems]
        if self.tables:
            notes.append(say("audit.members", trials=min(t.trials for t in self.tables.values())))
        if not audits:
            notes.append(say("audit.nothing"))
        elif self.passed:
            epsilon = epsilon_text(self.epsilon)
            key = "audit.central.total" if self._central else "audit.total"
            notes.append(say(key, epsilon=epsilon, reading=say("audit.reading")))
        title = say("audit.title", subject=say("audit.survey", id=self.survey), trials=self.trials)
        header = look_up("audit.survey_header") + look_up("audit.header")
        local = Table(title, header, rows, notes, left=(0, 1, 5, 6))
        return [local, self._central.table()] if self._central else [local]


def _problems(audit: Audit) -> str:
    return " ".join(audit.to_dict()["problems"])
