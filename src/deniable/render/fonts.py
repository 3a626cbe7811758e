"""Installed fonts for a chart's text, in whatever script it is written."""

import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from deniable.device.errors import listing
from deniable.render.catalogue import say
from deniable.system.extras import require


def drawable(texts: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """The texts, and Matplotlib's keywords for them. What no font has is spelled out, not boxed."""
    manager = require("matplotlib.font_manager", "analysis")
    families = list(require("matplotlib", "analysis").rcParams["font.family"])
    lacking = _not_in(manager.findfont(manager.FontProperties()), set("".join(texts)))
    for font in _installed() if lacking else ():
        if lacking and (rest := _not_in(font.fname, lacking)) != lacking:
            families.append(font.name)
            lacking = rest
    if seen := sorted(char for char in lacking if unicodedata.category(char) != "Cf"):
        warnings.warn(say("results.plot.no_font", characters=listing(seen, 5)), stacklevel=2)
    codes = {ord(char): ascii(char)[1:-1] for char in lacking}
    return [text.translate(codes) for text in texts], {"fontfamily": families, "parse_math": False}


def _not_in(path: str, characters: set[str]) -> set[str]:
    font = require("matplotlib.font_manager", "analysis").get_font(path)
    return {char for char in characters if not font.get_char_index(ord(char))}


@cache
def _installed() -> list[Any]:
    """Upright fonts, sans-serif first. Matplotlib's own list lacks any newer than its cache."""
    manager = require("matplotlib.font_manager", "analysis")
    system = set(manager.findSystemFonts())
    for path in sorted(system - {font.fname for font in manager.fontManager.ttflist}):
        with suppress(OSError, RuntimeError):  # Such as a font of bitmaps.
            manager.fontManager.addfont(path)
    fonts = [
        font
        for font in manager.fontManager.ttflist
        if font.fname in system and font.style == "normal"
    ]
    # macOS has a font of labelled boxes, which claims every character.
    fonts = [font for font in fonts if "lastresort" not in font.name.replace(" ", "").lower()]
    return sorted(
        fonts,
        key=lambda font: ("Sans" not in font.name, "JP" not in font.name, font.name, font.fname),
    )
