"""Texts that people wrote, shown so that they cannot steer a screen or pass for one another."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from deniable.device.errors import STEERING, printable
from deniable.render.catalogue import say

_BACKSLASHES = re.compile(rf"\\+(?=(x[0-9a-f]{{2}}|u[0-9a-f]{{4}})|{STEERING.pattern})")
_LINE = re.compile(r"[^\t\n]+")
_SPACES = re.compile(r"[ \t\r\n]+")
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def label_text(label: object) -> str:
    """A category as people say it."""
    if isinstance(label, bool):
        return say("results.yes" if label else "results.no")
    return str(label)


def escaped(text: str) -> str:
    """`printable`, such that no other text gives the same. Ordinary text stays as it is."""
    return printable(_BACKSLASHES.sub(_unmistakable, text))


def escaped_lines(text: str) -> str:
    """The same, for a format that has its own way with tabs and line feeds."""
    return _LINE.sub(lambda line: escaped(line[0]), text)


def one_line(text: str) -> str:
    return printable(_SPACES.sub(" ", text))


def shown_labels(labels: Iterable[object], escape: Callable[[str], str] = escaped) -> list[str]:
    """Labels that stand side by side. Those that only differ invisibly are quoted in full."""
    labels = list(labels)
    shown = [escape(label_text(label)) for label in labels]
    while True:
        looks = list(map(_look, shown))
        seen = Counter(looks)
        clearer = [
            _in_full(label) if seen[look] > 1 else text
            for label, text, look in zip(labels, shown, looks, strict=True)
        ]
        if clearer == shown:
            return shown
        shown = clearer


def writable(text: str) -> str:
    """With escapes for what standard output cannot encode, as when Windows sends it to a file."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _unmistakable(backslashes: re.Match[str]) -> str:
    """Doubled where they would read as the start of a character that `printable` spelled out."""
    code = backslashes[1]
    return backslashes[0] * (2 if not code or STEERING.match(chr(int(code[1:], 16))) else 1)


def _look(text: str) -> str:
    if not text.isascii():
        visible = (char for char in text if unicodedata.category(char) != "Cf")
        text = unicodedata.normalize("NFC", _VARIATION_SELECTOR.sub("", "".join(visible)))
    return " ".join(text.split())


def _in_full(label: object) -> str:
    text = _VARIATION_SELECTOR.sub(lambda found: ascii(found[0])[1:-1], repr(label))
    return text.replace("  ", r" \x20") if unicodedata.is_normalized("NFC", text) else ascii(label)
