"""From a plan to a folder."""

from importlib import import_module
from pathlib import Path

from deniable.bundle.folder import write_folder
from deniable.bundle.plan import Plan
from deniable.bundle.privacy import privacy_page

_TARGETS = {"python": "deniable.bundle.python", "js": "deniable.bundle.javascript"}


def write_bundle(plan: Plan, target: str, folder: Path) -> None:
    files = import_module(_TARGETS[target]).files(plan)
    write_folder(folder, files | {"PRIVACY.md": privacy_page(plan, target)})
