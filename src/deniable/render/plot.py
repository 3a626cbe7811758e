"""Charts: of estimates, and of the errors of mechanisms."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deniable.device.errors import one_of, printable
from deniable.render import display
from deniable.render.catalogue import look_up, say
from deniable.render.display import Json
from deniable.render.epsilon import epsilon_text
from deniable.render.fonts import drawable
from deniable.render.grid import shown_in_full
from deniable.render.grid_plot import draw_heat, heat_lines
from deniable.render.grid_text import flattened, link_sentences
from deniable.system.extras import require
from deniable.system.storage import atomic_output

BAR, FAINT, INK, TRUTH = "#5b8fc7", "#c9ced6", "#1d2733", "#c2410c"

_NOTE_WIDTH = 85  # Characters.
_LONGEST_LABEL = 60


def plot_entry(entry: Json, document: Json, ax: Any = None) -> Any:
    """Shares or a mean, with intervals, and the truth where it is known."""
    entry = _plotted(entry, document)
    if ax is None:
        (ax,) = _stacked_axes([_lines(entry)])
    draw = _draw_mean if display.is_for_mean(entry) else _draw_shares
    draw = draw_heat if _is_grid(entry) else draw
    draw(entry, display.interval_heading(document, entry), ax)
    title = display.summary(entry)
    if document["simulated"]:
        title = say("results.plot.simulated", title=title)
    ax.set_title("\n".join([title, *display.number_lines(entry, document)[:1]]), pad=24, loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    if not _is_grid(entry):
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, borderaxespad=0)
    _add_notes(entry, ax)
    return ax


def _plotted(entry: Json, document: Json) -> Json:
    """A table has its test among its notes, and is drawn as bars if it lacks some cells."""
    if entry["type"] != "table":
        return entry
    entry = {**entry, "notes": [*link_sentences(entry, document), *entry["notes"]]}
    return flattened(entry) if "omitted" in entry else entry


def _is_grid(entry: Json) -> bool:
    return entry["type"] == "table" and "omitted" not in entry


def _draw_mean(entry: Json, interval: str, ax: Any) -> None:
    """Along the question's whole scale."""
    kind, names = display.mean_name(entry), look_up("results.columns")
    mean, edges = entry[kind], display.bin_edges(entry)
    ax.plot(mean["value"], 0, "o", color=BAR, markersize=8, label=names["estimate"])
    ax.hlines(0, mean["low"], mean["high"], color=INK, label=interval)
    if "true_value" in mean:
        ax.plot(mean["true_value"], 0, "D", color=TRUTH, markersize=4, label=names["truth"])
    ax.set_xscale("linear" if kind == "mean" else "log")
    ax.update_datalim([(edge, 0) for edge in edges])
    ax.autoscale_view()
    ax.set_yticks([0], [say(f"results.plot.{kind}")])
    ax.set_xlabel(say("results.plot.scale"))


def _draw_shares(entry: Json, interval: str, ax: Any) -> None:
    rows, names = entry["estimates"], look_up("results.columns")
    for faint, colour, label in ((False, BAR, names["estimate"]), (True, FAINT, display.NEAR_ZERO)):
        chosen = {
            i: row["share"] for i, row in enumerate(rows) if display.near_zero(row, entry) == faint
        }
        if chosen:
            ax.barh(list(chosen), list(chosen.values()), color=colour, label=label)
    places = range(len(rows))
    low, high = ([row[end] for row in rows] for end in ("low", "high"))
    ax.hlines(places, low, high, color=INK, label=interval)
    if rows and "true_count" in rows[0]:
        # A number's bins are shares of those who answered.
        total = sum(row["true_count"] for row in rows) if display.mean_name(entry) else entry["n"]
        truth = [row["true_count"] / max(total, 1) for row in rows]
        ax.plot(truth, places, "D", color=TRUTH, markersize=4, label=names["truth"])
    shown = display.labels_of(entry)
    labels, style = drawable(list(map(_cut, shown)) if entry["type"] == "text" else shown)
    ax.set_yticks(places, labels, **style)
    ax.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    ax.axvline(0, color=INK, linewidth=0.6)
    ax.xaxis.set_major_formatter(require("matplotlib.ticker", "analysis").PercentFormatter(1))
    axis = "results.plot.axis_of_largest" if entry.get("omitted") else "results.plot.axis"
    ax.set_xlabel(say(axis, shown=len(rows)))


def _cut(label: str) -> str:
    """A comment would leave no room for its bar."""
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL // 2] + "…"


def _add_notes(entry: Json, ax: Any) -> None:
    """Under the axis, warnings first and in colour: a chart travels without its table."""
    # They start under the labels, which may take up much of the width.
    left = ax.yaxis.get_tightbbox if entry["estimates"] else ax.transAxes
    above = ax.xaxis.label
    warnings = [say("results.warning", warning=text) for text in display.warnings_of(entry)]
    remarks = display.remarks_of(display.supported(entry))
    bold = {"color": TRUTH, "fontsize": 9, "fontweight": "bold"}
    for notes, look in ((warnings, bold), (remarks, {"fontsize": 8})):
        if notes:
            lines, style = drawable(_wrapped(notes))
            place = {"xycoords": (left, above), "textcoords": "offset points", "va": "top"}
            above = ax.annotate(
                "\n".join(lines), (0, 0), (0, -6), annotation_clip=False, **place, **look, **style
            )


def _wrapped(notes: Sequence[str]) -> list[str]:
    return [line for note in notes for line in textwrap.wrap(printable(note), _NOTE_WIDTH)]


def _lines(entry: Json) -> int:
    """How many bars the entry is as tall as."""
    entry = display.supported(entry)
    bars = heat_lines(entry) if _is_grid(entry) else len(entry["estimates"])
    return bars + math.ceil(0.6 * len(_wrapped(entry.get("notes", ()))))


def plot_questions(document: Json) -> Any:
    """A panel for each question, and for each of the clearest tables."""
    tables = document.get("tables", {})
    entries = document["questions"] | {name: tables[name] for name in shown_in_full(tables)}
    axes = _stacked_axes([_lines(_plotted(entry, document)) for entry in entries.values()])
    for (name, entry), ax in zip(entries.items(), axes, strict=True):
        (label,), style = drawable([printable(name)])
        plot_entry(entry, document, ax)
        if not _is_grid(entry):
            ax.set_ylabel(label, **style)
    return ax


def plot_comparison(compared: Sequence[Json]) -> Any:
    """A panel for each epsilon: measured error as bars, theory as marks."""
    words = look_up("simulation.comparison")
    panels: dict[float, list[Json]] = {}
    for row in compared:
        panels.setdefault(row["epsilon"], []).append(row)
    axes = _stacked_axes([len(rows) for rows in panels.values()], margin=0.7)
    for ax, (epsilon, rows) in zip(axes, panels.items(), strict=True):
        names = [display.mechanism_text(row["mechanism"]) for row in rows]
        ax.barh(names, [100 * row["error"] for row in rows], color=BAR, label=words["measured"])
        theory = [100 * row["expected_error"] for row in rows]
        ax.plot(theory, names, "D", color=TRUTH, markersize=5, label=words["theory"])
        ax.axvline(100 * rows[0]["least_error"], color=INK, ls=":", label=words["bound"])
        ax.set_title(say("simulation.comparison.panel", epsilon=epsilon_text(epsilon)), loc="left")
        ax.invert_yaxis()
        ax.spines[["top", "right"]].set_visible(False)
    ax.set_xlabel(words["axis"])
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return ax


def _stacked_axes(bars: Sequence[int], margin: float = 1.8) -> Any:
    """A new figure's axes, one under another, each tall enough for that many bars."""
    heights = [margin + 0.25 * count for count in bars]
    _, axes = require("matplotlib.pyplot", "analysis").subplots(
        len(bars),
        figsize=(8, sum(heights)),
        height_ratios=heights,
        layout="constrained",
        squeeze=False,
    )
    return axes[:, 0]


def check_plot_path(path: Path) -> None:
    """Fail before the work is done, if the chart could not be drawn."""
    one_of(path.suffix.lower(), "The ending of a chart's file name", (".png", ".svg", ".pdf"))
    require("matplotlib", "analysis").use("Agg")


def save_plot(ax: Any, path: Path) -> None:
    with atomic_output(path) as scratch:
        ax.figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=130, bbox_inches="tight")
