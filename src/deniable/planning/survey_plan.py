"""The plan for a survey or a mechanism, whose epsilon is already fixed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from deniable.device.errors import InvalidValueError
from deniable.mechanisms.base import Mechanism
from deniable.planning.asking import Asking
from deniable.planning.budget import budget_notes
from deniable.planning.expected import Variance
from deniable.planning.gain import ERRORS, Gain, crowd_notes, suggestion
from deniable.planning.margins import (
    margin_text,
    noise_warning,
    reports_needed,
    share_margin,
    z_of,
)
from deniable.planning.promises import epsilon_notes, shuffler_columns, shuffler_entry, shuffler_of
from deniable.render.catalogue import look_up, plain, say
from deniable.render.display import confidence_text, mechanism_text
from deniable.render.epsilon import epsilon_text, json_epsilon
from deniable.render.tables import Displayed, Table
from deniable.survey.question_types import QUESTION_TYPES, type_name
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey

Row: TypeAlias = Mapping[str, Any]

_ASKS = ("all", "one")
_MOST_TABLES = 10  # That are printed.


@dataclass(frozen=True, repr=False)
class SurveyPlan(Displayed):
    """The margin of each question and table, for mechanisms that are already fixed."""

    epsilon: float
    respondents: int
    confidence: float
    _rows: Sequence[Row]
    _notes: Sequence[str]
    _asking: Asking | None = None
    _gain: Gain | None = None

    @property
    def margins(self) -> dict[str, float]:
        """By question or table: for a share, or for a mean in its own units or its logarithm."""
        return {row["question"]: row["margin"] for row in self._rows}

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = {
            "epsilon": json_epsilon(self.epsilon),
            "respondents": self.respondents,
            "confidence": self.confidence,
        }
        for row in map(dict, self._rows):
            part = document.setdefault("tables" if _is_table(row) else "questions", {})
            part[row.pop("question")] = row
        if asking := self._asking:
            verdict = plain(asking.verdict)
            document["ask"] = {"written": asking.written, "better": asking.better, "note": verdict}
        notes = list(self._notes)
        if gain := self._gain:
            document |= shuffler_entry(gain.shuffler)
            notes = [*gain.notes, *notes]
        return document | {"notes": plain(notes)}

    def as_rows(self) -> list[dict[str, Any]]:
        central = shuffler_columns(self._gain.shuffler if self._gain else None)
        return [{**row, **central} for row in self._rows]

    def as_tables(self) -> Sequence[Table]:
        shown = [row for row in self._rows if not _is_table(row)]
        tables, notes = [*filter(_is_table, self._rows)], []
        if len(tables) > _MOST_TABLES:
            notes.append(say("plan.survey.omitted", shown=_MOST_TABLES, tables=len(tables)))
            tables = sorted(tables, key=lambda row: -round(row["margin"], 9))[:_MOST_TABLES]
        shown += tables
        rows = [
            [
                row["question"],
                mechanism_text(row["mechanism"]),
                epsilon_text(row["epsilon"]),
                f"{row['n']:,}",
                _in_units(row, "margin"),
            ]
            for row in shown
        ]
        confidence = confidence_text(self.confidence)
        title = say("plan.survey.title", respondents=self.respondents, confidence=confidence)
        header = look_up("plan.shuffler.survey_header" if self._gain else "plan.survey.header")
        table = Table(title, header, rows, notes, left=(0, 1, 4))
        return [table, *self._comparison(shown), Table("", notes=self._notes)]

    def _comparison(self, shown: Sequence[Row]) -> list[Table]:
        if self._gain:
            return [self._gain_table(self._gain, shown)]
        if (asking := self._asking) is None:
            return []
        if asking.better is None:
            return [Table("", notes=[asking.verdict])]
        rows = [[x["question"], *(_in_units(x, f"error_{ask}") for ask in _ASKS)] for x in shown]
        words = look_up("plan.ask")
        notes = [words["legend"], asking.verdict]
        return [Table(words["title"], words["header"], rows, notes, left=(0, 1, 2))]

    def _gain_table(self, gain: Gain, shown: Sequence[Row]) -> Table:
        if gain.ask is None:
            return Table("", notes=gain.notes)

        def error(row: Row, key: str) -> str:
            if not _is_of_share(row["type"]) or row[key] >= 1:
                return _in_units(row, key)
            people = f"{row[key] * self.respondents:,.1f}"
            return say("plan.shuffler.people", points=_in_units(row, key), people=people)

        rows = [[row["question"], *(error(row, key) for key in ERRORS)] for row in shown]
        title = say("plan.shuffler.title", epsilon=epsilon_text(gain.shuffler.epsilon))
        notes = [say("plan.shuffler.legend"), *gain.notes]
        return Table(title, look_up("plan.shuffler.header"), rows, notes, left=(0, 1, 2))


def plan_fixed(
    fixed: Survey | Mechanism, respondents: int | None, margin: float | None, confidence: float
) -> SurveyPlan:
    z, shuffler, asking, gain = z_of(confidence), shuffler_of(fixed), None, None
    figures: dict[str, tuple[str, Mechanism | Question]]
    if isinstance(fixed, Survey):
        if shuffler:
            variances = (gain := Gain.of(fixed, shuffler)).shuffled
        else:
            variances = (asking := Asking.of(fixed)).variances[fixed.ask]
        figures = {name: (q.sent_type, q) for name, q in fixed.questions.items()}
        figures |= {name: ("table", table) for name, table in fixed.tables.items()}
    else:
        kind = type_name(fixed.spec)
        variances, figures = {kind: Variance.of(fixed)}, {kind: (kind, fixed)}
    if respondents is None:
        # A margin on shares says nothing about a mean, so it sets the size where there are any.
        of_shares = [variances[name] for name, (kind, _) in figures.items() if _is_of_share(kind)]
        if of_shares:
            margin = share_margin(margin)
        if margin is None or margin <= 0:
            raise InvalidValueError(f"margin must be above 0; got {margin}.")
        split = max(len(fixed.alternatives), 1) if isinstance(fixed, Survey) else 1
        worst = max(variance.worst for variance in of_shares or variances.values())
        respondents = split * reports_needed(worst / split, margin, z)
        respondents = max(respondents, shuffler.crowd) if shuffler else respondents
    rows, notes, lost = [], epsilon_notes(fixed.epsilon, shuffler), []
    concerned: dict[str, list[str]] = {}  # The questions of each note.
    # With a shuffler, other things help against noise.
    too_noisy = "plan.shuffler.lost_in_noise" if shuffler else "plan.lost_in_noise"
    tables_lost = "plan.shuffler.tables_lost" if shuffler else "plan.survey.tables_lost"
    for name, (kind, sender) in figures.items():
        variance, spec = variances[name], sender.spec
        is_member = isinstance(sender, Question) and sender.is_member
        epsilon = fixed.epsilon_of([name]) if is_member and isinstance(fixed, Survey) else None
        row: dict[str, Any] = {
            "question": name,
            "type": kind,
            "mechanism": spec.name,
            "epsilon": json_epsilon(epsilon or spec.epsilon),
            "n": max(1, int(respondents * variance.reach)),
            "margin": z * math.sqrt(variance.worst / respondents),
            "report_bits": None if is_member else spec.report_bits,
        }
        if kind == "table":
            lost.append(z * math.sqrt(variance.usual / respondents) > 1 / len(spec.domain))
        elif not is_member:
            mechanism = sender.mechanism if isinstance(sender, Question) else sender
            row |= mechanism.decoder.plan_figures(row["n"])
            if getattr(mechanism, "scale", None) == "log":
                row["scale"] = "log"
            noise = noise_warning(mechanism, row["n"], confidence, too_noisy)
            for note in (*noise, *_question_notes(mechanism, row)):
                concerned.setdefault(note, []).append(name)
        row |= gain.errors(name, respondents) if gain else {}
        rows.append(row | (_errors(asking, name, respondents) if asking else {}))
    notes += [f"{', '.join(names)}: {note}" for note, names in concerned.items()]
    if any(lost):
        notes.append(say(tables_lost, lost=sum(lost), tables=len(lost)))
    if isinstance(fixed, Survey):
        notes += budget_notes(fixed)
        if asking:
            notes += suggestion(fixed, asking.variances, respondents, confidence)
    if shuffler:
        notes += crowd_notes(shuffler, respondents)
    return SurveyPlan(fixed.epsilon, respondents, confidence, rows, notes, asking, gain)


def _errors(asking: Asking, name: str, respondents: int) -> dict[str, float | None]:
    found = {ask: math.sqrt(x[name].usual / respondents) for ask, x in asking.variances.items()}
    return {f"error_{ask}": found.get(ask) for ask in _ASKS}


def _question_notes(mechanism: Mechanism, row: Row) -> Iterator[str]:
    if lasting := getattr(mechanism, "permanent_epsilon", None):
        yield say("plan.survey.rounds", epsilon=epsilon_text(lasting))
    if share := row.get("smallest_share"):
        key = "plan.survey.smallest_share" if share < 1 else "plan.survey.no_text"
        yield say(key, share=f"{share:.2%}")


def _is_table(row: Row) -> bool:
    return bool(row["type"] == "table")


def _is_of_share(kind: str) -> bool:
    return kind == "table" or QUESTION_TYPES[kind].margin_of == "share"


def _in_units(row: Row, key: str) -> str:
    if row.get("scale") == "log":
        factor = math.exp(min(row[key], 700))  # Beyond that, a float overflows.
        return say("plan.survey.on_the_geometric_mean", factor=f"{factor:,.4g}")
    if not _is_of_share(row["type"]):
        return say("plan.survey.on_the_mean", margin=f"{row[key]:,.3g}")
    return margin_text(row[key])
