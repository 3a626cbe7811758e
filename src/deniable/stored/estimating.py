"""From reports, wherever they are, to results."""

import os
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeGuard

from deniable.device.errors import InvalidValueError, listing, naming
from deniable.mechanisms.reports import Reports
from deniable.mechanisms.tally import Tally
from deniable.render.catalogue import key_of, say
from deniable.results.estimator import Estimator, rules_of
from deniable.results.model import Results
from deniable.results.pool import Pool, Totals
from deniable.stored.sources import Source, add_to_pool
from deniable.survey.responses import SurveyReports
from deniable.system.encodings import unicode_text
from deniable.system.paths import current_parts, protect_inputs
from deniable.system.progress import Progress, no_progress
from deniable.system.storage import PathLike, read_bytes, write_text


def estimate(
    *sources: Source,
    survey_id: str | None = None,
    round: str | int | None = None,
    edition: int | None = None,
    by: str | None = None,
    confidence: float = 0.95,
    interval: str = "exact",
    consistent: bool | str = False,
    top: int | None = None,
    candidates: PathLike | Iterable[str] | None = None,
    html: PathLike | None = None,
    language: str | None = None,
    scheduler: Any = None,
) -> Results:
    """Add up reports and estimate every question, as `deniable estimate` does.

    A source is a report file, a folder of them, a tally file, a collector's database, what
    `Survey.randomize` or `read_reports` returned, `Reports` or a `Tally`. The keywords are the
    command's flags. `consistent` may name a method, `candidates` is a file or the texts
    themselves, and `scheduler` is a Dask address or client.
    """
    if not isinstance(by, str | None):
        raise InvalidValueError(f'by must be the name of one column, as in by="sex"; got {by!r}.')
    if not isinstance(html, str | os.PathLike | None):
        raise InvalidValueError('html must be a path, such as "results.html". Or use to_html().')
    # A group goes through them whenever it is shown.
    candidates = list(candidates) if isinstance(candidates, Iterator) else copy(candidates)
    round = None if round is None else str(round)
    pool = Pool(survey_id=survey_id, round=round, by=by, edition=edition)
    note = partial(warnings.warn, stacklevel=4)
    estimator = Estimator(confidence, interval, consistent, top, candidates)
    return estimate_sources(sources, pool, estimator, html, language, scheduler, note)


def estimate_sources(
    sources: Sequence[Source],
    pool: Pool,
    estimator: Estimator,
    html: PathLike | None,
    language: str | None,
    scheduler: Any,
    note: Callable[[str], None],
    progress: Progress = no_progress,
    compare: tuple[str, str] | None = None,
) -> Results:
    """`estimate`, with where to send notes and progress."""
    if language is not None and html is None:
        raise InvalidValueError("--language is that of the web page. Add --html results.html.")
    parts = _parts(sources)
    if html is not None:
        _check_page(Path(html), list(filter(_is_path, [*parts, estimator.candidates])))
    if _is_path(estimator.candidates):
        estimator = replace(estimator, candidates=_read_candidates(estimator.candidates))
    for part in parts:
        add_to_pool(pool, part)
    if scheduler is None:
        totals = pool.totals(progress=progress)
    else:
        from deniable.cluster.reports import run_jobs

        totals = pool.totals(partial(run_jobs, scheduler), progress)
    results = _results(totals, estimator, note)
    if html is not None:
        if compare:  # If that fails, no page is written.
            results.compare(*compare)
        write_text(html, results.to_html(language))
    return results


def _results(totals: Totals, estimator: Estimator, note: Callable[[str], None]) -> Results:
    """An estimate for each question and group that has reports."""
    units = [
        (tally, own.survey.questions.get(name) if own.survey else None)
        for own in totals.each
        for name, tally in own.overall.items()
    ]
    types = (rules_of(*unit) for unit in units)
    if estimator.searches and not any(rules.searchable for rules in types):
        raise InvalidValueError(
            '--top and --candidates are for questions of type "text", and there is none here. '
            "Leave them out."
        )
    if not totals.has_reports:
        raise InvalidValueError("There are no reports to estimate from. Collect some first.")
    findings, empty = {}, []
    of_round = [] if totals.round is None else [say("results.round", round=totals.round)]
    for name, finding in estimator.findings(totals):
        if finding is None and any(x.survey and name in x.survey.tables for x in totals.each):
            empty.append(name)
        elif finding is None:
            key = "results.no_reports_in_round" if of_round else "results.no_reports"
            note(say(key, question=repr(name), round=totals.round))
        elif "results.round" in map(key_of, finding.notes):  # The last in which it was asked.
            findings[name] = finding
        else:
            findings[name] = replace(finding, notes=[*finding.notes, *of_round])
    if empty:
        note(say("joint.no_reports", n=len(empty), tables=listing(empty, 5)))
    return Results(findings, totals.survey, totals.round)


def _is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def _parts(sources: Sequence[Any]) -> list[Any]:
    """Every file, database and object. A folder stands for its files."""
    if not sources:
        raise InvalidValueError('Give some reports, as in estimate("reports.parquet").')
    parts: list[Any] = []
    for source in sources:
        if not isinstance(source, str | os.PathLike | SurveyReports | Reports | Tally):
            raise InvalidValueError(
                f"Cannot estimate from the type {type(source).__name__}. Give paths, reports or "
                "tallies, each as an argument of its own, as in estimate(*paths)."
            )
        if not _is_path(source) and any(source is earlier for earlier in parts):
            raise InvalidValueError(f"{source!r} would count twice. Give it only once.")
        parts += current_parts(source) if _is_path(source) else [source]
    return parts


def _check_page(page: Path, inputs: Iterable[PathLike]) -> None:
    protect_inputs(page, inputs)
    # `--html *.parquet`, with the page's name forgotten, would otherwise destroy reports.
    if page.exists() and page.suffix.lower() not in (".html", ".htm"):
        raise InvalidValueError(
            f"{page} exists and is not a web page, so it is left as it is. Try --html results.html."
        )


def _read_candidates(path: PathLike) -> list[str]:
    """The distinct lines of a text file, without surrounding space or blank lines."""
    content = read_bytes(path)
    with naming(path):
        lines = unicode_text(content).splitlines()
    texts = (unicodedata.normalize("NFC", line.strip()) for line in lines)
    if not (candidates := list(dict.fromkeys(filter(None, texts)))):
        raise InvalidValueError(f"{path}: There are no candidates. Write one on each line.")
    return candidates
