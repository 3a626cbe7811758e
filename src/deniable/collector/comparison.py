"""Two rounds or two groups side by side. Only what the results would show can be compared."""

import time
from collections.abc import Sequence
from typing import Any

from deniable.collector import results, rounds, totals
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.pacing import Steps
from deniable.collector.standing import Standing
from deniable.device.errors import InvalidValueError, MismatchError, counted
from deniable.render.display import entries_in
from deniable.reports.header import ROUND
from deniable.results.model import Results, entries_of, passed_on


def comparison(
    database: Database,
    stored: StoredSurvey,
    round: str | None,
    query: results.Query,
    pair: tuple[str, str],
) -> Steps[bytes]:
    """The JSON of `deniable estimate --compare`. `round` is that of the groups."""
    of_rounds = query.by == ROUND and stored.settings.rounds is not None
    with database.reading() as connection:
        names = pair if of_rounds else [round]
        wanted = sorted({rounds.named(connection, stored, name, time.time()) for name in names})
        standing = Standing.read(connection, stored, query.edition)
    _require_shown(stored, standing, wanted)
    if of_rounds:
        sums = yield from totals.of_rounds(database, stored, wanted, query.edition)
    else:
        sums = yield from totals.of_round(database, stored, wanted[0], query.edition, query.by)
    findings = yield from results.findings_of(stored, sums, query, standing.warnings(wanted[-1]))
    shown = passed_on(Results(findings, sums.survey, rounds.name_of(stored, wanted[-1])), "en")
    try:
        document = shown.compare(*pair).to_dict()
    except (InvalidValueError, MismatchError) as error:
        merged = f" Groups of fewer than {standing.least} are merged, as in the results."
        raise Refusal("invalid_request", str(error)[:1000] + merged * (not of_rounds)) from None
    for name, entry in entries_of(shown, 1) if of_rounds else ():
        if _withholds_a_mean(entry):
            document["questions"].pop(name, None)
    for _, entry in entries_in(document):
        if (omitted := len(entry["differences"]) - results.DEFAULT_ROWS) > 0:
            entry |= {"differences": entry["differences"][:-omitted], "omitted": omitted}
    return results.as_json({"notes": document.pop("notes")} | document)


def _require_shown(stored: StoredSurvey, standing: Standing, wanted: Sequence[int]) -> None:
    for round in wanted:
        if not standing.shows(round):
            place = f"Round {name}" if (name := rounds.name_of(stored, round)) else "This survey"
            least = counted(standing.least, "respondent")
            raise Refusal("withheld", f"{place} has no results to compare. They need {least}.")


def _withholds_a_mean(entry: dict[str, Any]) -> bool:
    """An unprotected number has no figures where all but a few left it blank."""
    groups = entry.get("groups", {}).values() if entry["type"] == "number" else ()
    return not all(group["estimates"] for group in groups)
