"""The installed source files that a bundle carries."""

from collections.abc import Iterator
from importlib.resources.abc import Traversable


def sources(folder: Traversable, prefix: str, *suffixes: str) -> Iterator[tuple[str, str]]:
    """Each file's path, which starts with `prefix`, and its text."""
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from sources(entry, f"{prefix}{entry.name}/", *suffixes)
        elif entry.name.endswith(suffixes):
            yield prefix + entry.name, entry.read_text("utf-8")
