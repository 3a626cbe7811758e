"""Charts of a regression: its coefficients, and its predictions along one variable."""

from collections.abc import Mapping, Sequence
from typing import Any

from deniable.device.errors import printable
from deniable.render.catalogue import say
from deniable.render.display import SIMULATED
from deniable.render.fonts import drawable
from deniable.render.plot import BAR, INK, _cut, _stacked_axes
from deniable.system.extras import require

Bounded = Sequence[Any]  # Values, then their lower bounds, then their upper bounds.


def plot_coefficients(
    answer: str,
    terms: Sequence[str],
    figures: Bounded,
    is_log_odds: bool,
    confidence: float,
    notes: Sequence[str],
    ax: Any = None,
) -> Any:
    if ax is None:
        (ax,) = _stacked_axes([len(terms)], margin=1.3)
    values, low, high = figures
    places = range(len(terms))
    ax.axvline(0, color=INK, linewidth=0.6)
    ax.hlines(places, low, high, color=INK)
    ax.plot(values, places, "o", color=BAR, markersize=7)
    labels, style = drawable([_cut(printable(term)) for term in terms])
    ax.set_yticks(places, labels, **style)
    ax.set_ylim(len(terms) - 0.4, -0.6)
    ax.set_xlabel(say(f"regression.plot.{'log_odds' if is_log_odds else 'coefficient'}"))
    return _titled(ax, "coefficients", answer, confidence, notes)


def plot_curves(
    answer: str,
    variable: str,
    points: Sequence[Any],
    curves: Mapping[str, Bounded],
    is_share: bool,
    confidence: float,
    notes: Sequence[str],
    ax: Any = None,
) -> Any:
    """Lines with bands where the points are numbers, and marks with bars where they are text."""
    if ax is None:
        (ax,) = _stacked_axes([0], margin=4.5)
    is_text, shades = isinstance(points[0], str), require("matplotlib", "analysis").colormaps
    marks = []
    for place, (values, low, high) in enumerate(curves.values()):
        colour = shades["viridis"](0.9 * place / (len(curves) - 1)) if len(curves) > 1 else BAR
        if is_text:
            at = [i + 0.5 * ((place + 0.5) / len(curves) - 0.5) for i in range(len(points))]
            ax.vlines(at, low, high, color=colour)
            marks += ax.plot(at, values, "o", color=colour, markersize=7)
        else:
            ax.fill_between(points, low, high, color=colour, alpha=0.25, linewidth=0)
            marks += ax.plot(points, values, color=colour)
    texts = [variable, *curves, *(points if is_text else ())]
    (name, *labels), style = drawable([_cut(printable(text)) for text in texts])
    if is_text:
        slant = {"rotation": 30, "ha": "right"} if len("".join(points)) > 60 else {}
        ax.set_xticks(range(len(points)), labels[len(curves) :], **slant, **style)
        ax.set_xlim(-0.5, len(points) - 0.5)
    if len(curves) > 1:
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        for text in ax.legend(marks, labels[: len(curves)], **beside).get_texts():
            text.set(**style)
    if is_share:
        ax.set_ylim(bottom=0)
        ax.yaxis.set_major_formatter(require("matplotlib.ticker", "analysis").PercentFormatter(1))
    ax.set_xlabel(name, **style)
    ax.set_ylabel(say(f"regression.plot.{'share' if is_share else 'mean'}"))
    return _titled(ax, "prediction", answer, confidence, notes)


def _titled(ax: Any, key: str, answer: str, confidence: float, notes: Sequence[str]) -> Any:
    level = f"{100 * confidence:g}%"
    title = say(f"regression.plot.{key}", answer=_cut(printable(answer)), confidence=level)
    if SIMULATED in notes:
        title = say("results.plot.simulated", title=title)
    (title,), style = drawable([title])
    ax.set_title(title, loc="left", **style)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
