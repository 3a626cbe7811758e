"""What the curator may see, as JSON, as a spreadsheet or as a page."""

import io
import json
import re
import time
from collections import Counter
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
from deniable.device.errors import counted
from deniable.render import display, formats, writers
from deniable.render.catalogue import say
from deniable.reports.header import ROUND
from deniable.results.estimator import Estimator
from deniable.results.model import Results, entries_of, passed_on, questions_and_tables
from deniable.results.page import for_page
from deniable.results.pool import Totals

Format: TypeAlias = Literal["json", "csv", "html"]

_DEFAULT_ROWS = 10_000  # Of an entry in the JSON.
_MOST_ROWS = 100_000  # Of a spreadsheet, or of all groups together.
_MOST_ROUNDS = 100


@dataclass(frozen=True)
class Query:
    estimator: Estimator
    round: str | None
    by: str | None
    limit: int | None
    format: Format
    language: str | None


class Answer(bytes):
    """A body that knows its headers."""

    headers: dict[str, str]


def results(database: Database, stored: StoredSurvey, query: Query, kept: Kept) -> Steps[Answer]:
    """All of a round's figures are about the same submissions."""
    least = max(stored.settings.min_respondents, 1)
    is_trend = query.by == ROUND and stored.settings.rounds is not None
    with database.reading() as connection:
        closed = stored.is_closed(connection)
        round = rounds.named(connection, stored, query.round, time.time())
        sizes = tallies.respondents(connection, stored)
        wanted = sorted(known for known in sizes if known <= round) if is_trend else [round]
        # The groups of a table's member are read off the tallies.
        is_counted = query.by is not None and query.by not in stored.survey.member_sizes
        if is_counted and not is_trend:
            export.require_kept(connection, stored, wanted)
        # Tallies only grow, so the number of respondents tells whether they changed.
        key = stored.number, round, replace(query, round=None)
        version = sum(sizes[known] for known in wanted), closed, date.today()  # A page is dated.
        if isinstance(answer := kept.get(key, version), Answer):
            return answer
        sums = Totals(stored.survey, {})
        if not is_counted:
            sums = Totals(stored.survey, tallies.read(connection, stored, round), query.by)
    more: dict[str, Any] = {}
    if is_trend:
        earlier, wanted = wanted[:-_MOST_ROUNDS], wanted[-_MOST_ROUNDS:]
        round = max((known for known in wanted if sizes[known] >= least), default=round)
        small = [rounds.name_of(stored, known) for known in wanted if sizes[known] < least]
        more = {"rounds_left_out": small, "earlier_rounds": len(earlier)}
        sums = yield from totals.of_rounds(database, stored, wanted)
        if earlier:
            sums = replace(sums, notes=(say("groups.latest_rounds", n=_MOST_ROUNDS),))
    elif query.by and is_counted and sizes[round] >= least:
        sums = yield from totals.of_groups(database, stored, round, query.by)
        sizes = Counter({round: max(tally.n for tally in sums.overall.values())})
    heading = {
        "respondents": sizes[round],
        "closed": closed,
        "round": rounds.name_of(stored, round),
        "min_respondents": stored.settings.min_respondents,
        "withheld": sizes[round] < stored.settings.min_respondents,
        "groupings": totals.groupings(stored),
    }
    answer = yield from _written(stored, sums, query, heading | more)
    kept.put(key, version, answer)
    return answer


def _written(
    stored: StoredSurvey, sums: Totals, query: Query, heading: dict[str, Any]
) -> Steps[Answer]:
    least, findings = max(stored.settings.min_respondents, 1), {}
    for name, finding in query.estimator.findings(sums, least):
        yield
        if finding is not None:
            findings[name] = for_page(finding) if query.format == "html" else finding
    if not findings and query.format != "json":
        needed = counted(least, "respondent")
        raise Refusal("withheld", f"A question's results need at least {needed}. Ask again later.")
    shown = passed_on(Results(findings, stored.survey, heading["round"]), query.language)
    document = {
        "simulated": any(finding.simulated for finding in findings.values()),
        "confidence": query.estimator.confidence,
        "interval": query.estimator.interval,
        **questions_and_tables((yield from _questions(shown, query)).items()),
        **heading,
    }
    if query.format == "html":
        return _answer(shown.to_html(language=query.language).encode(), RESULTS_HEADERS)
    if query.format == "csv":
        return _spreadsheet(stored, document, query.by)
    return _answer(as_json(document), {"Content-Type": "application/json"})


def _questions(shown: Results, query: Query) -> Steps[dict[str, Any]]:
    """An entry is a step. A group keeps its entry, so a page need not make it again."""
    usual = {"json": _DEFAULT_ROWS, "csv": _MOST_ROWS + 1, "html": display.MOST_ROWS}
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
