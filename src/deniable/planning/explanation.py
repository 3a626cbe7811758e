"""What a device does with an answer, in words."""

from fractions import Fraction
from typing import Any

from deniable.render.catalogue import look_up, say
from deniable.render.display import Json
from deniable.render.labels import label_text


def explanation(description: Json, **more: object) -> str:
    """For a mechanism's `to_dict()`. `more` has `report_bits`, and its epsilons as text."""
    name = description["mechanism"]
    key = f"mechanisms.does.{name if name in look_up('mechanisms.does') else 'any'}"
    figures = {**description, **more, **_derived(description)}
    if name == "repeated":
        single = "tick-all" if description["multi"] else "unary"
        figures["one_report"] = explanation({**description, "mechanism": single}, **more)
    given = {name for name, value in figures.items() if value is not None and value is not False}

    def applies(condition: str) -> bool:
        word, _, figure = condition.partition("_")
        return word == "always" or (figure in given) == (word == "if")

    return " ".join(say(f"{key}.{part}", **figures) for part in filter(applies, look_up(key)))


def _derived(description: Json) -> dict[str, Any]:
    """The figures that follow from whichever keys a description has."""
    chances = {key: Fraction(description[key]) for key in ("p", "q") if key in description}
    figures: dict[str, Any] = {"asks_one": description.get("asked") == 1}
    if declared := description.get("categories"):
        labels = range(declared) if isinstance(declared, int) else declared
        figures["k"] = len(labels)
        if len(labels) == 2:
            usual = True if labels[0] is True else labels[1]
            figures["yes"] = label_text(description.get("yes", usual))
    if {"scores", "window"} <= description.keys():
        apart, window = description.get("missing_apart", False), description["window"]
        figures["points"] = len(description["scores"]) + window * apart
        figures["outside"] = figures["points"] - window
        figures["missing_as"] = None if apart else description.get("missing")
    if {"prime", "size", "p"} <= description.keys():
        chances.setdefault("q", (description["size"] - chances["p"]) / (description["prime"] - 1))
    if "keep" in description:
        chances["flip"] = 1 - Fraction(description["keep"])
    return figures | {key: _percent(chance) for key, chance in chances.items()}


def _percent(chance: Fraction) -> str:
    """Never rounded to a certainty that it is not."""
    text = f"{100 * float(chance):.3g}"
    return f"{100 * float(chance):.10g}%" if text == "100" else f"{text}%"
