"""Joint tables for a terminal or a notebook."""

from collections.abc import Iterator
from dataclasses import replace

from deniable.render import display
from deniable.render.catalogue import look_up, say
from deniable.render.display import Json
from deniable.render.grid import MOST_TABLES, Grid, clearest, link_of, names_along
from deniable.render.labels import shown_labels
from deniable.render.tables import Table

_MOST_COLUMNS = 4  # Side by side. Further ones follow below.
_MOST_LISTED = 20


def entry_tables(title: str, entry: Json, document: Json) -> list[Table]:
    """For a question's entry or a table's."""
    if entry["type"] != "table":
        return [display.question_table(title, entry, document)]
    notes = [*link_sentences(entry, document), *entry["notes"]]
    if "omitted" in entry:
        return [display.question_table(title, {**flattened(entry), "notes": notes}, document)]
    first, *rest = _blocks(entry)
    how = say("joint.cells", interval=display.interval_heading(document, entry))
    told = display.warnings_first(Table("", notes=[*notes, how]))
    blocks = [replace(first, title=f"{title}: {display.summary(entry)}", warnings=told.warnings)]
    *blocks, last = *blocks, *rest
    return [*blocks, replace(last, notes=told.notes)]


def _blocks(entry: Json) -> Iterator[Table]:
    grid, rows = Grid.of(entry, _MOST_COLUMNS), entry["estimates"]
    names, digits = list(map(shown_labels, grid.labels)), display.printed_decimals(rows)
    cells = grid.placed([cell_lines(row, entry["n"], digits) for row in rows])
    *outer, inner = (grid.questions[at] for at in grid.down)
    (across,) = grid.across
    corner = [*outer, f"{inner} \\ {grid.questions[across]}"]
    for start in range(0, len(grid.columns), _MOST_COLUMNS):
        part = slice(start, start + _MOST_COLUMNS)
        lines = [
            [*([""] * len(labels) if place else labels), *line]
            for labels, row in zip(names_along(grid.down, grid.rows, names), cells, strict=True)
            for place, line in enumerate(zip(*row[part], strict=True))
        ]
        yield Table("", [*corner, *names[across][part]], lines, left=range(len(corner)))


def cell_lines(row: Json, n: float, digits: int) -> list[str]:
    """Its share, its interval, and its true share of `n` people if that is known."""
    low, high = (f"{100 * row[end]:.{digits}f}" for end in ("low", "high"))
    lines = [f"{row['share']:z.{digits}%}", say("joint.interval", low=low, high=high)]
    if "true_count" in row and n:
        lines.append(say("joint.truth", share=f"{row['true_count'] / n:.{digits}%}"))
    return lines


def flattened(entry: Json) -> Json:
    """As a question's entry, with one text for each cell's answers."""
    rows = [
        {"category": " + ".join(shown_labels([x])[0] for x in display.label_of(row))}
        | {key: value for key, value in row.items() if key not in ("category", "label")}
        for row in entry["estimates"]
    ]
    return {**entry, "estimates": rows}


def link_sentences(entry: Json, document: Json) -> list[str]:
    """The test of independence in words, if the entry has one."""
    if "test" not in entry:
        return []
    test, n = entry["test"], len(document.get("tables", ()))
    figures = say("joint.test", statistic=f"{test['statistic']:,.1f}", df=test["df"], p=_p(entry))
    return [say(f"joint.link.{link_of(entry, document)}", test=figures, n=n)]


def overview(document: Json) -> Table:
    """A line for each of the clearest tables, where there are too many to print."""
    tables, words = document["tables"], look_up("joint.overview")
    links = {name: link_of(tables[name], document) for name in clearest(tables)}
    rows = [
        [name, f"{tables[name]['n']:,}", _p(tables[name]), words[link]]
        for name, link in list(links.items())[:_MOST_LISTED]
    ]
    title = say("joint.overview.title", n=len(tables), clear=[*links.values()].count("clear"))
    note = say("joint.overview.rest", listed=len(rows), shown=MOST_TABLES)
    return Table(title, words["columns"], rows, [note], left=(0, 2, 3))


def _p(entry: Json) -> str:
    p_value = entry["test"]["p_value"]
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.4f}"
