"""What the curator may see, as JSON, as a spreadsheet or as a page."""

import io
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal, TypeAlias

from deniable.collector import export, rounds, tallies, totals
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.pacing import Steps
from deniable.collector.pages import RESULTS_HEADERS
from deniable.collector.sharing import Kept
from deniable.collector.standing import Standing
from deniable.device.errors import counted
from deniable.render import display, formats, writers
from deniable.render.catalogue import say
from deniable.reports.header import ROUND
from deniable.results.estimator import Estimator
from deniable.results.groups import Finding
from deniable.results.model import Results, entries_of, passed_on, questions_and_tables
from deniable.results.page import for_page
from deniable.results.pool import Totals
from deniable.results.shuffled import Shuffled, shuffled_key

Format: TypeAlias = Literal["json", "csv", "html"]

DEFAULT_ROWS = 10_000  # Of an entry in the JSON.
_MOST_ROWS = 100_000  # Of a spreadsheet, or of all groups together.
_MOST_ROUNDS = 100


@dataclass(frozen=True)
class Query:
    estimator: Estimator
    edition: int | None = None
    by: str | None = None
    limit: int | None = None
    language: str | None = None
    format: Format = "json"


class Answer(bytes):
    """A body that knows its headers, and how many warnings each question has."""

    headers: dict[str, str]
    warnings: dict[str, int]


def results(
    database: Database, stored: StoredSurvey, name: str | None, query: Query, kept: Kept
) -> Steps[Answer]:
    """Of the round of this name, or of the trend that ends with it."""
    with database.reading() as connection:
        round = rounds.named(connection, stored, name, time.time())
        standing = Standing.read(connection, stored, query.edition)
    is_trend = query.by == ROUND and stored.settings.rounds is not None
    compute = _of_trend if is_trend else of_round
    return (yield from compute(database, stored, standing, round, query, kept))


def of_round(
    database: Database,
    stored: StoredSurvey,
    standing: Standing,
    round: int,
    query: Query,
    kept: Kept,
) -> Steps[Answer]:
    """All of a round's figures are about the same submissions."""
    if totals.is_counted(stored, query.by):
        with database.reading() as connection:
            export.require_kept(connection, stored, [round])
    warnings = standing.warnings(round)
    key, version = (stored.number, round, query), (_version(standing, [round], query), warnings)
    if isinstance(answer := kept.get(key, version), Answer):
        return answer
    size, sums = standing.sizes[round], Totals(stored.survey, {}, smallest=standing.sizes[round])
    if standing.shows(round):
        sums = yield from totals.of_round(database, stored, round, query.edition, query.by)
        size = sums.people()
    heading = _heading(stored, standing, round, size)
    answer = yield from _written(stored, sums, query, heading, warnings)
    kept.put(key, version, answer)
    return answer


def _of_trend(
    database: Database,
    stored: StoredSurvey,
    standing: Standing,
    round: int,
    query: Query,
    kept: Kept,
) -> Steps[Answer]:
    wanted = sorted(known for known in standing.sizes if known <= round)
    key, version = (stored.number, round, query), _version(standing, wanted, query)
    if isinstance(answer := kept.get(key, version), Answer):
        return answer
    earlier, wanted = wanted[:-_MOST_ROUNDS], wanted[-_MOST_ROUNDS:]
    round = max(filter(standing.shows, wanted), default=round)
    small = [rounds.name_of(stored, known) for known in wanted if not standing.shows(known)]
    safe = [known for known in wanted if known not in standing.revealing]
    sums = yield from totals.of_rounds(database, stored, safe, query.edition)
    if earlier:
        sums = replace(sums, notes=(say("groups.latest_rounds", n=_MOST_ROUNDS),))
    heading = _heading(stored, standing, round, standing.sizes[round])
    heading |= {"rounds_left_out": small, "earlier_rounds": len(earlier)}
    answer = yield from _written(stored, sums, query, heading)
    kept.put(key, version, answer)
    return answer


def _version(standing: Standing, wanted: list[int], query: Query) -> object:
    """Tallies only grow, so the number of respondents tells whether they changed."""
    dated = query.format == "html" and date.today()
    return sum(standing.everyone[round] for round in wanted), standing.closed, dated


def _heading(stored: StoredSurvey, standing: Standing, round: int, size: int) -> dict[str, Any]:
    least = stored.settings.min_respondents
    return {
        "respondents": size,
        "closed": standing.closed,
        "round": rounds.name_of(stored, round),
        "min_respondents": least,
        "withheld": size < least or (size > 0 and not standing.shows(round)),
        "groupings": totals.groupings(stored),
    }


def findings_of(
    stored: StoredSurvey, sums: Totals, query: Query, warnings: Sequence[str]
) -> Steps[dict[str, Finding]]:
    """Of the questions and tables that have enough reports."""
    findings = {}
    for name, finding in query.estimator.findings(sums, max(stored.settings.min_respondents, 1)):
        yield
        if finding is not None:
            finding = replace(finding, notes=[*warnings, *finding.notes])
            findings[name] = for_page(finding) if query.format == "html" else finding
    return findings


def _written(
    stored: StoredSurvey,
    sums: Totals,
    query: Query,
    heading: dict[str, Any],
    warnings: Sequence[str] = (),
) -> Steps[Answer]:
    findings = yield from findings_of(stored, sums, query, warnings)
    if not findings and query.format != "json":
        needed = counted(max(stored.settings.min_respondents, 1), "respondent")
        raise Refusal("withheld", f"A question's results need at least {needed}. Ask again later.")
    shown = passed_on(Results(findings, sums.survey, heading["round"]), query.language)
    document = {
        "simulated": any(finding.simulated for finding in findings.values()),
        "confidence": query.estimator.confidence,
        "interval": query.estimator.interval,
        **shuffled_key(Shuffled.of_totals(sums, max(stored.settings.min_respondents, 1))),
        **questions_and_tables((yield from _questions(shown, query)).items()),
        **heading,
    }
    if query.format == "html":
        return _answer(shown.to_html(language=query.language).encode(), RESULTS_HEADERS)
    if query.format == "csv":
        return _spreadsheet(stored, document, query.by)
    answer = _answer(as_json(document), {"Content-Type": "application/json"})
    answer.warnings = {
        name: len(display.warnings_of(entry) + display.cautions_of(entry))
        for name, entry in document["questions"].items()
    }
    return answer


def _questions(shown: Results, query: Query) -> Steps[dict[str, Any]]:
    """An entry is a step. A group keeps its entry, so a page need not make it again."""
    usual = {"json": DEFAULT_ROWS, "csv": _MOST_ROWS + 1, "html": display.MOST_ROWS}
    is_bounded = query.by is not None or query.format == "csv"
    limit = query.limit or usual[query.format]
    questions, rows = {}, 0

    def admit(entry: dict[str, Any]) -> dict[str, Any]:
        nonlocal rows
        # A page of many groups reads the rows that it does not show.
        rows += len(entry["estimates"]) + entry.get("omitted", 0) * (query.format == "html")
        if is_bounded and rows > _MOST_ROWS:
            raise Refusal(
                "invalid_request",
                f"These results have more than {_MOST_ROWS:,} rows. Ask for JSON or CSV with a "
                "lower limit, or export the reports and use `deniable estimate`.",
            )
        return entry

    for name, entry in entries_of(shown, min(limit, _MOST_ROWS + 1) if is_bounded else limit):
        if query.format == "html" and entry["type"] == "table":  # A page draws only a few.
            yield
            continue
        questions[name] = admit(entry)
        if groups := entry.get("groups"):
            entry["groups"] = {}
            for label in groups:
                yield
                entry["groups"][label] = admit(groups[label])
        yield
    return questions


def _spreadsheet(stored: StoredSurvey, document: dict[str, Any], by: str | None) -> Answer:
    """Without the byte-order mark, Excel would read it in the computer's own encoding."""
    writers.write_csv(lambda: formats.results_rows(document), text := io.StringIO())
    parts = filter(None, [stored.survey.id, document["round"], by and f"by-{by}"])
    name = re.sub(r"[^A-Za-z0-9._-]+", "_", "-".join(parts))
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}.csv"',
    }
    return _answer(text.getvalue().encode("utf-8-sig"), headers)


def _answer(body: bytes, headers: dict[str, str]) -> Answer:
    answer = Answer(body)
    answer.headers = headers
    return answer


def round_sizes(database: Database, stored: StoredSurvey) -> Steps[bytes]:
    """Every round so far, oldest first. A past day on which no one answered is left out."""
    yield
    if stored.settings.rounds is None:
        return as_json({"rounds": []})
    with database.reading() as connection:
        known = {
            *rounds.listed(connection, stored),
            rounds.current(connection, stored, time.time()),
        }
        sizes = tallies.respondents(connection, stored)
    listed = [
        {"round": rounds.name_of(stored, round), "respondents": sizes[round]}
        for round in sorted(known)
    ]
    return as_json({"rounds": listed})


def as_json(document: dict[str, Any]) -> bytes:
    return json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
