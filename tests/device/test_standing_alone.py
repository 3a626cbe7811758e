"""The device package needs the standard library alone, and works as a copy under another name."""

import ast
import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from device.mock_collector import survey

from deniable import device

SOURCE = Path(device.__file__).parent
STANDARD = sysconfig.get_path("stdlib")
EVERY_TYPE = """
[questions.sales]
type = "yes-no"
epsilon = 1
permanent_epsilon = 2
[questions.tools]
type = "multi"
categories = ["Saw", "Drill"]
epsilon = 1
[questions.town]
categories = 5000
mechanism = "projective"
epsilon = 1
[questions.hours]
type = "number"
low = 0
high = 80
epsilon = 1
[questions.name]
type = "text"
max_length = 8
epsilon = 1
"""
ANSWERS = {"job": "Sales", "sales": "yes", "tools": ["Saw"], "town": 7, "hours": 40, "name": "Ann"}


def python(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True).strip()


def test_it_imports_only_the_standard_library_and_itself():
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert node.level <= len(path.relative_to(SOURCE).parts), path
            elif isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
                allowed = sys.stdlib_module_names | {"cryptography" * (path.name == "sealing.py")}
                assert {name.split(".")[0] for name in names} <= allowed, path


def test_a_copy_imports_whole_and_submits_with_no_site_packages(mock, tmp_path):
    shutil.copytree(SOURCE, tmp_path / "copied")
    mock.serve(survey(more=EVERY_TYPE))
    script = f"""
import importlib, pkgutil, sys
sys.path.insert(0, {str(tmp_path)!r})
import copied
for module in pkgutil.walk_packages(copied.__path__, "copied."):
    importlib.import_module(module.name)
print(copied.client.Client({mock.link!r}, state_dir={str(tmp_path)!r}).submit({ANSWERS!r}).status)
"""
    assert python("-I", "-S", "-c", script) == "sent"
    assert set(mock.submissions[0]["reports"]) == set(ANSWERS)


@pytest.mark.parametrize("shipped", [False, True])
def test_the_public_client_loads_only_the_standard_library(mock, tmp_path, shipped):
    mock.serve(served := survey(more=EVERY_TYPE))
    served.save(path := tmp_path / "work.json")
    script = f"""
import json, sys
before = set(sys.modules)
import deniable as dn
survey = {str(path) if shipped else None!r}
client = dn.Client({mock.link!r}, state_dir={str(tmp_path)!r}, survey=survey)
assert client.submit({ANSWERS!r}).status == "sent"
assert round(client.cost().lifetime) == 7
new = [module for name, module in sys.modules.items() if name not in before]
print(json.dumps([module.__file__ for module in new if getattr(module, "__file__", None)]))
"""
    files = map(Path, json.loads(python("-c", script)))
    others = [file for file in files if not file.is_relative_to(SOURCE.parent)]
    assert others, "the standard library's own modules should be among them"
    assert [file for file in others if not file.is_relative_to(STANDARD)] == []
    assert [file for file in others if "site-packages" in file.parts] == []
