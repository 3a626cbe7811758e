"""The last finished round's results, as Prometheus gauges.

They are read off the JSON results, so they show nothing that those withhold or merge.
"""

import json
import time
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from sqlalchemy import Connection

from deniable.bulk.groups import unused
from deniable.collector import results, rounds
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.pacing import Steps
from deniable.collector.sharing import Kept
from deniable.collector.standing import Standing
from deniable.device.rounds import round_at, round_start

Sample: TypeAlias = tuple[str, dict[str, str], float]

MOST_CATEGORIES = 100  # Of one question.
_MOST_ROWS = 2_000  # Of all questions together.
_MOST_LETTERS = 200
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_ESTIMATES = {
    "share": "share of people in a category",
    "mean": "mean of a number",
    "geometric_mean": "geometric mean of a number",
}
_MEANINGS = {
    "round_info": "The round that these gauges are about.",
    "round_filling": "1 while the round still takes late reports.",
    "respondents": "Submissions in the round.",
    "question_respondents": "Reports behind a question's estimates.",
    "question_warnings": "Warnings in a question's results.",
    "question_omitted_categories": "Categories that have no gauges.",
} | {
    name + suffix: f"{part} estimated {meaning}."
    for name, meaning in _ESTIMATES.items()
    for suffix, part in {
        "": "The",
        "_low": "The lower bound of the",
        "_high": "The upper bound of the",
    }.items()
}


def gauges(
    database: Database, stored: StoredSurvey, query: results.Query, final: bool, kept: Kept
) -> Steps[bytes]:
    """With `final`, a round is finished only once it takes no more reports."""
    with database.reading() as connection:
        standing = Standing.read(connection, stored, query.edition)
        finished = _finished(connection, stored, standing, final)
    samples: list[Sample] = []
    if finished is not None:
        round, filling = finished
        body = yield from results.of_round(database, stored, standing, round, query, kept)
        samples = [("round_filling", {}, int(filling)), *_samples(body)]
    return _text(stored.survey.id, samples).encode()


def _finished(
    connection: Connection, stored: StoredSurvey, standing: Standing, final: bool
) -> tuple[int, bool] | None:
    """The round to show, and whether it is still filling.

    Devices report a round after it ends, so one that has just ended gives way to an earlier one
    until it has results. A round that is complete never does: old figures must not pass for new.
    """
    if standing.closed:
        return (max(standing.sizes), False) if standing.sizes else None
    now, kind = time.time(), rounds.calendar_of(stored)
    round, first = rounds.current(connection, stored, now), min(standing.sizes, default=None)
    latest = None
    while first is not None and round > first:
        round = round_at(kind, round_start(round) - 1) if kind else round - 1
        if not _is_filling(connection, stored, round, now):
            return round, False
        if not final:
            if standing.shows(round):
                return round, True
            latest = latest or (round, True)
    return latest


def _is_filling(connection: Connection, stored: StoredSurvey, round: int, now: float) -> bool:
    try:
        rounds.require_open(connection, stored, round, now)
    except Refusal:
        return False
    return True


def _samples(body: results.Answer) -> Iterator[Sample]:
    document = json.loads(body)
    yield "round_info", {"round": document["round"] or ""}, 1
    yield "respondents", {}, document["respondents"]
    room = _MOST_ROWS
    for name, entry in document["questions"].items():
        about = {"question": name}
        yield "question_respondents", about, entry["n"]
        yield "question_warnings", about, body.warnings[name]
        for kind in ("mean", "geometric_mean"):
            if kind in entry:
                yield from _with_bounds(kind, about, entry[kind]["value"], entry[kind])
        if entry["type"] in ("number", "text"):  # Respondents' texts would be endless labels.
            continue
        rows, taken = entry["estimates"][:room], set[str]()
        room -= len(rows)
        for row in rows:
            category = row["category"]
            text = category if isinstance(category, str) else json.dumps(category)
            taken.add(label := unused(text[:_MOST_LETTERS], taken))
            yield from _with_bounds("share", about | {"category": label}, row["share"], row)
        if omitted := entry.get("omitted", 0) + len(entry["estimates"]) - len(rows):
            yield "question_omitted_categories", about, omitted


def _with_bounds(
    name: str, labels: dict[str, str], value: float, bounds: Mapping[str, float]
) -> list[Sample]:
    ends = [(f"{name}_{end}", labels, bounds[end]) for end in ("low", "high")]
    return [(name, labels, value), *ends]


def _text(survey_id: str, samples: list[Sample]) -> str:
    """The format wants each gauge's lines together."""
    lines: dict[str, list[str]] = {}
    for name, labels, value in samples:
        pairs = ({"survey": survey_id} | labels).items()
        inside = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in pairs)
        lines.setdefault(name, []).append(f"deniable_{name}{{{inside}}} {value}\n")
    return "".join(
        f"# HELP deniable_{name} {_MEANINGS[name]}\n# TYPE deniable_{name} gauge\n{''.join(own)}"
        for name, own in lines.items()
    )
