"""Writing a bundle's folder, whole or not at all."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from deniable.device.errors import DeniableError, InvalidValueError

MANIFEST = "deniable-bundle.json"
_FORMAT = "deniable-bundle"


def write_folder(path: Path, files: Mapping[str, str]) -> None:
    """`files` has the text for each relative path. Only an earlier bundle is ever replaced."""
    target = Path(os.path.realpath(path))
    manifest = json.dumps({"format": _FORMAT, "version": 1, "files": sorted(files)}, indent=2)
    new, old = (
        target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.{end}")
        for end in ("partial", "old")
    )
    try:
        if target.exists():
            _check_replaceable(target, path)
        for name, text in {**files, MANIFEST: manifest + "\n"}.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(text.encode())
        if target.exists():
            target.rename(old)
        new.rename(target)
    except OSError as error:
        raise DeniableError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that the folder above it is writable and has room."
        ) from error
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for scratch in (new, old):
            shutil.rmtree(scratch, ignore_errors=True)


def _check_replaceable(target: Path, shown: Path) -> None:
    if not target.is_dir():
        raise InvalidValueError(f"{shown} is a file. Give -o a new folder.")
    if Path.cwd().is_relative_to(target):
        raise InvalidValueError(f"{shown} holds the current folder. Give -o a new folder in it.")
    written: set[str] = set()
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        manifest = json.loads((target / MANIFEST).read_bytes())
        if manifest["format"] == _FORMAT:
            written = {MANIFEST, *manifest["files"]}
    for file in sorted(target.rglob("*")):
        name = file.relative_to(target)
        is_litter = "__pycache__" in name.parts or name.name == ".DS_Store"
        if not (file.is_dir() or is_litter or name.as_posix() in written):
            raise InvalidValueError(
                f"{shown} holds {name}, which `deniable bundle` did not write, so it is not "
                "replaced. Move that file, or give -o a new folder."
            )
