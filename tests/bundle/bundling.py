"""Bundles of small surveys, and launches of the apps that hold them."""

import importlib.util
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

from support.surveys import parse_survey

from deniable.bundle.plan import checked_plan
from deniable.bundle.writing import write_bundle

EXAMPLES = Path(__file__).parents[2] / "examples"
FIXTURES = Path(__file__).parents[1] / "fixtures" / "bundle"
MONDAY = 1_800_230_400  # Of 2027-W03.
WEEK = 7 * 86_400
LAST_WEEK = f"import time; now = time.time() - {WEEK}; time.time = lambda: now\n"
SHELL = """
[questions.shell]
categories = ["bash", "zsh", "fish"]
other = "Other"
missing = "None"
"""
MORE = """
[questions.flags]
type = "multi"
categories = ["fast", "quiet"]
other = "Other"
{0}
[questions.builds]
type = "number"
low = 0
high = 100
clip = true
missing = 0
{0}
[questions.crashed]
type = "yes-no"
missing = "None"
{0}
[questions.plugin]
type = "text"
max_length = 8
truncate = true
missing = "None"
{0}
"""
PER_ROUND = 'id = "work"\nrounds = "weekly"\nbudget_per = "round"\n'
SMALL = f"{PER_ROUND}{SHELL}epsilon = 1\n"
EVERY_TYPE = SMALL + MORE.format("epsilon = 1")
IN_THE_CLEAR = f"{PER_ROUND}{SHELL}protect = false\n{MORE.format('protect = false')}"
REMEMBERED = f'id = "work"\nrounds = "weekly"\n{SHELL}epsilon = 1\npermanent_epsilon = 2\n'
_NUMBERS = itertools.count()


def write(folder, text, url, consent="opt-out", budget=None):
    write_bundle(
        checked_plan(parse_survey(text), url, folder.name, consent, budget), "python", folder
    )
    return folder


def load(folder):
    """A new launch within this process. It runs the installed `device`, to spare compiling it."""
    name = f"launch_{next(_NUMBERS)}"
    for loaded in ("device", "device.telemetry"):
        sys.modules[f"{name}.{loaded}"] = importlib.import_module(f"deniable.{loaded}")
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def environment(state):
    """That of a user's machine: no CI, and compiled files are kept."""
    return {"XDG_STATE_HOME": str(state), "HOME": str(state), "PATH": os.environ["PATH"]}


def launch(folder, code, *arguments):
    code = f"import sys; sys.path.append({str(folder)!r})\n{code}"
    command = [sys.executable, "-I", "-S", "-c", code, *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, env=environment(folder / "state"), text=True, **pipes)


def output(process):
    out, err = process.communicate("one two\nthree\n", timeout=100)
    assert (process.returncode, err) == (0, "")
    return out.strip()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
