"""Shares, means and correlations, and the differences between groups."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from deniable.analysis import correlation, figures, mean, prevalence
from deniable.analysis.figures import Figure, Reported
from deniable.bulk.groups import group_text
from deniable.device.errors import InvalidValueError
from deniable.estimation.estimate import Estimate
from deniable.render.catalogue import say
from deniable.render.display import warnings_first
from deniable.render.labels import escaped, label_text
from deniable.render.tables import Table, paragraph
from deniable.results.groups import Finding
from deniable.results.model import Results
from deniable.stored.analyzing.output import Analysis, beside_overall, document, numbers_of, p_text
from deniable.stored.analyzing.reading import Source
from deniable.stored.analyzing.request import Request

_MOST_DIFFERENCES = 1000


def shares(source: Source, request: Request, **by: Any) -> Any:
    name = request.outcome
    more: dict[str, Any] = {"population": request.size, "answered": request.answered}
    more |= {"confidence": request.confidence, **request.sampling, **by}
    with source.locating_errors():
        return prevalence(source.data, name, source.design(name), **more)


def shares_of(source: Source, request: Request) -> Results | Analysis:
    name, overall = request.outcome, partial(shares, source, request)
    if not request.by:
        return Results({name: Finding(overall(), shuffled=source.shuffled)})
    groups = overall(by=request.by)
    text, more = repr(groups), {"test": groups.test and asdict(groups.test)}
    results = partial(
        beside_overall,
        name,
        overall,
        notes=groups.notes,
        by=", ".join(request.by),
        groups={group_text(label): estimate for label, estimate in groups.items()},
        more=more,
    )
    if not request.differences:
        return Analysis(text, lambda: results().to_dict(), lambda: results().as_rows())
    first: Estimate = next(iter(groups.values()))
    categories = [True] if first.categories == (False, True) else first.categories
    table, rows = _differences(groups, request, [{"category": x} for x in categories])
    more["differences"] = rows
    csv = partial(_csv, source, request, rows)
    return Analysis(f"{text}\n\n{table}", lambda: results().to_dict(), csv, groups.notes)


def mean_of(source: Source, request: Request) -> Analysis:
    if request.population is not None:
        raise InvalidValueError("A mean does not go with --population. Give --weights instead.")
    name = request.outcome
    find = partial(mean, source.data, name, source.design(name), **request.sampling)
    found: Any = find(by=request.by or None, confidence=request.confidence)
    direct = _taken_as_direct(source, [name])
    notes = [*found.notes, *direct]
    if not request.by:
        return _alone(source, request, "mean", say("analysis.mean", answer=name), found, notes)
    text = "\n".join([repr(found), *map(paragraph, direct)])
    groups = {group_text(label): numbers_of(figure, "mean") for label, figure in found.items()}
    entry = {"n": found.n, "by": ", ".join(request.by), "groups": groups, "notes": notes}
    entry["test"] = found.test and asdict(found.test)
    p_value = {"p_value": found.test and found.test.p_value}
    rows = [{"group": label, **numbers, **p_value} for label, numbers in groups.items()]
    if request.differences:
        table, rows = _differences(found, request, [{}])
        text, entry["differences"] = f"{text}\n\n{table}", rows
    json, csv = partial(document, source, request, entry), partial(_csv, source, request, rows)
    return Analysis(text, json, csv, notes)


def correlation_of(source: Source, request: Request) -> Analysis:
    pair = [request.outcome, str(request.correlate)]
    given = [*pair, *map(source.design, pair)]
    found = correlation(source.data, *given, confidence=request.confidence, **request.sampling)
    title = say("analyze.correlation", answer=pair[0], other=pair[1])
    notes = [*found.notes, *_taken_as_direct(source, pair)]
    if found.test is not None:
        notes.insert(0, say("analyze.no_correlation", test=repr(found.test)))
    more = {"with": pair[1], "p_value": found.p_value}
    return _alone(source, request, "correlation", title, found, notes, **more)


def _taken_as_direct(source: Source, names: Sequence[str]) -> list[str]:
    """A forgotten design must not pass unseen."""
    return [say("regression.direct", column=name) for name in names if not source.has_design(name)]


def _alone(
    source: Source,
    request: Request,
    key: str,
    title: str,
    found: Reported,
    notes: Sequence[str],
    **more: Any,
) -> Analysis:
    title, cells = say("analysis.title", title=title, n=found.n), figures.number_cells([found])
    table = Table(title, figures.headings(request.confidence), [cells(found)], notes, left=())
    row = numbers_of(found, key) | more | {"n": found.n}
    json = partial(document, source, request, row | {"notes": notes})
    return Analysis(
        warnings_first(table).text(), json, partial(_csv, source, request, [row]), notes
    )


def _differences(
    groups: Any, request: Request, categories: Sequence[dict[str, Any]]
) -> tuple[str, list[dict[str, Any]]]:
    """Each later group minus each earlier one, as text and rows. A mean's category is empty."""
    if not 0 < (count := math.comb(len(groups), 2) * len(categories)) <= _MOST_DIFFERENCES:
        raise InvalidValueError(
            f"--differences makes 1 to {_MOST_DIFFERENCES:,} comparisons, and these groups would "
            f"take {count:,}. Choose another --by, or leave it out."
        )
    found = [
        (group_text(later), group_text(earlier), which, groups.difference(later, earlier, **which))
        for earlier, later in itertools.combinations(groups, 2)
        for which in categories
    ]
    shown: Callable[[Figure], list[str]] = figures.cells
    if not categories[0]:
        shown = figures.number_cells([figure for *_, figure in found])
    names = [", ".join(request.by), say("analyze.minus")]
    names += [say("results.columns.category")] * (len(categories) > 1)
    lines, rows = [], []
    for one, other, which, figure in found:
        labels = [one, other, *map(label_text, which.values())][: len(names)]
        lines.append([*map(escaped, labels), *shown(figure), p_text(figure.p_value)])
        numbers = numbers_of(figure, "difference") | {"p_value": figure.p_value}
        rows.append({"group": one, "minus": other, **which, **numbers})
    header = [*names, *figures.headings(request.confidence), say("analyze.p_value")]
    notes = [say("analyze.unadjusted", n=count)] * (count > 1)
    return Table(say("analyze.differences"), header, lines, notes, range(len(names))).text(), rows


def _csv(source: Source, request: Request, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"question": request.outcome, **row, "simulated": source.simulated} for row in rows]
