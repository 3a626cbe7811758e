"""A joint table as a heat map."""

from collections.abc import Sequence
from typing import Any

from deniable.device.errors import printable
from deniable.render import display
from deniable.render.catalogue import say
from deniable.render.display import Json
from deniable.render.fonts import drawable
from deniable.render.grid import MOST_CELLS, Grid, names_along
from deniable.render.grid_text import cell_lines
from deniable.render.labels import shown_labels
from deniable.system.extras import require

_MOST_COLUMNS = 8
_NAMES_WIDTH = 60  # Characters that fit side by side under the columns.


def grid_of(entry: Json) -> Grid:
    return Grid.of(entry, _MOST_COLUMNS, nested=len(entry["questions"]) // 2)


def heat_lines(entry: Json) -> int:
    """How many bars the heat map is as tall as."""
    each = 2.2 if "true_count" in entry["estimates"][0] else 1.7
    return round(each * min(len(grid_of(entry).rows), 40)) + 2


def draw_heat(entry: Json, interval: str, ax: Any) -> None:
    """With `within`, the entry has a question, and the entry of each of its answers."""
    grid, rows = grid_of(entry), _rows(entry)
    shares = grid.placed([row["share"] for row in rows])
    # Noise that no one could mistake for a figure must not set the scale.
    most = min(max(row["share"] if row["low"] > 0 else 0 for row in rows), 1)
    most = most or max(row["high"] for row in rows) or 1
    colours = require("matplotlib", "analysis").colormaps["Blues"]
    ax.imshow(shares, cmap=colours, vmin=0, vmax=most, aspect="auto", interpolation="nearest")
    size = min(9, 50 / len(grid.columns), 360 / len(grid.rows))
    digits = display.printed_decimals(rows) - (len(grid.columns) > _MOST_COLUMNS)
    for y, line in enumerate(grid.placed(rows) if len(rows) <= MOST_CELLS else ()):
        for x, row in enumerate(line):
            colour = "white" if row["share"] > 0.6 * most else "black"
            style = "italic" if display.near_zero(row, entry) else "normal"
            look = {"color": colour, "fontsize": size, "fontstyle": style}
            ax.text(
                x,
                y,
                "\n".join(cell_lines(row, row["whole"], digits)),
                ha="center",
                va="center",
                **look,
            )
    _label_sides(grid, ax)
    key = "joint.plot.within" if "within" in entry else "joint.plot.everyone"
    by = printable(entry["within"][0]) if "within" in entry else ""
    (label,), look = drawable([say(key, by=by, interval=interval)])
    bar = ax.figure.colorbar(ax.images[-1], cax=ax.inset_axes((1.02, 0, 0.025, 1)))
    bar.ax.yaxis.set_major_formatter(require("matplotlib.ticker", "analysis").PercentFormatter(1))
    ax.annotate(label, (0, 1), (0, 6), "axes fraction", "offset points", fontsize=9, **look)


def _rows(entry: Json) -> list[Json]:
    """Each with the `whole` that its true count is a part of."""
    rows = entry["estimates"]
    if "within" not in entry:
        return [{**row, "whole": entry["n"]} for row in rows]
    by, groups = entry["within"]
    place, wholes = entry["questions"].index(by), dict[Any, float]()
    for row in rows:
        answer = row["category"][place]
        wholes[answer] = wholes.get(answer, 0) + row.get("true_count", 0)
    within = grid_of(entry).from_groups(place, [group["estimates"] for group in groups])
    return [
        {**row, **own, "whole": wholes[row["category"][place]]}
        for row, own in zip(rows, within, strict=True)
    ]


def _label_sides(grid: Grid, ax: Any) -> None:
    names = list(map(shown_labels, grid.labels))
    sides: Sequence[Any] = (
        (ax.yaxis, grid.down, grid.rows, ax.axhline),
        (ax.xaxis, grid.across, grid.columns, ax.axvline),
    )
    for axis, side, cells, rule in sides:
        texts, look = drawable([" · ".join(each) for each in names_along(side, cells, names)])
        if axis is ax.xaxis and max(map(len, texts)) * len(texts) > _NAMES_WIDTH:
            look |= {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
        axis.set_ticks(range(len(texts)), texts, fontsize=min(10, 500 / len(texts)), **look)
        (title,), look = drawable([" · ".join(printable(grid.questions[at]) for at in side)])
        axis.set_label_text(title, **look)
        for place, cell in enumerate(cells):
            if place and side[1:] and cell[0] != cells[place - 1][0]:
                rule(place - 0.5, color="white", linewidth=3)
