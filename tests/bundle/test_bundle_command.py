"""`deniable bundle`, and the files that it writes."""

import ast
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from bundle.bundling import EVERY_TYPE, IN_THE_CLEAR, REMEMBERED, SMALL

import deniable as dn

LINK = "http://127.0.0.1:8000/s/work"


@pytest.fixture
def bundle(deniable, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags, url=LINK, output="out"):
        Path("survey.toml").write_text(text, "utf-8")
        return deniable("bundle", "survey.toml", "--url", url, "-o", output, *flags)

    return run


def contents(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): path.read_bytes() for path in files if path.name != "survey.toml"}


@pytest.mark.parametrize(
    ("old", "new", "fix"),
    [
        ('"weekly"', '"manual"', "calendar rounds"),
        ('"round"', '"round"\ninvitations = true', "invitations"),
        ('"fish"]\nother = "Other"', '"fish"]', "'shell': It cannot be sent for an unlisted"),
        ('"quiet"]\nother = "Other"', '"quiet"]', "'flags': It cannot be sent for an unlisted"),
        ('"yes-no"\nmissing = "None"', '"yes-no"', "'crashed': It cannot be sent when nothing"),
        ("missing = 0", "", "'builds': It cannot be sent when nothing"),
        ("clip = true", "", "clip = true"),
        (
            "low = 0\nhigh = 100\nclip = true\nmissing = 0",
            'bins = [0, 1, 2]\nmissing = "-"',
            "clip",
        ),
        ("truncate = true", "", "truncate = true"),
        ("truncate = true", 'truncate = true\nalphabet = "ab"', "alphabet"),
        ('id = "work"', 'id = "play"', "Check the link"),
    ],
)
def test_a_survey_that_could_fall_silent_is_refused(bundle, old, new, fix):
    outcome = bundle(EVERY_TYPE.replace(old, new))
    assert outcome.status == 2
    assert fix in outcome.err
    assert contents() == {}


def test_bad_flags_are_refused(bundle):
    assert "raise --lifetime-budget" in bundle(REMEMBERED, "--lifetime-budget", 1.5).err
    assert "above 0" in bundle(SMALL, "--lifetime-budget", "nan").err
    assert "cannot import" in bundle(SMALL, output="my-app").err
    assert "invitations" in bundle(SMALL, url=f"{LINK}#invitation=x").err
    assert contents() == {}


def test_only_an_earlier_bundle_is_replaced(bundle):
    Path("out").mkdir()
    assert bundle(SMALL).status == 0
    Path("out/__pycache__").mkdir()
    Path("out/__pycache__/old.pyc").touch()
    assert bundle(REMEMBERED).status == 0
    assert "permanent_p" in Path("out/pinned.py").read_text()
    Path("out/device/mine.py").touch()
    before = contents()
    assert "mine.py" in bundle(SMALL).err
    assert contents() == before


def test_a_failure_leaves_the_earlier_bundle(bundle, monkeypatch):
    bundle(SMALL)
    before, rename = contents(), Path.rename

    def failing(path, target):
        if path.suffix == ".partial":
            raise OSError(28, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    assert "No space" in bundle(REMEMBERED).err
    assert contents() == before


def test_the_privacy_page_states_the_cost(bundle):
    def page(*arguments):
        assert bundle(*arguments).status == 0
        return Path("out/PRIVACY.md").read_text("utf-8")

    text = page(SMALL)
    for said in ("bash, zsh", "at most 53.", "no limit", "until you agree", "DO_NOT_TRACK"):
        assert said in text
    assert "ot protected" not in text
    assert "browser" not in text
    assert "the site's scripts can read" in page(SMALL, "--target", "js")
    assert "at most 20." in page(SMALL, "--lifetime-budget", 20)
    text = page(REMEMBERED, "--consent", "opt-out")
    assert "never passes 10." in text
    assert "unless you say no" in text
    text = page(IN_THE_CLEAR)
    assert text.count("Not protected: sent as it is") == 5
    assert "adds random noise" not in text


def test_a_surveys_text_stays_text(bundle):
    odd = 'a"\'\'\'"""\\{0}<b>[x](y) 営業'
    quoted = json.dumps(odd, ensure_ascii=False)
    text = f"title = {quoted}\n" + SMALL.replace("shell", quoted).replace('"zsh"', quoted)
    assert bundle(text).status == 0
    pinned = json.loads(runpy.run_path("out/pinned.py")["PINNED"])
    assert pinned["survey"] == dn.Survey.load("survey.toml").document()
    for name in ("__init__.py", "__init__.pyi"):
        tree = ast.parse(Path("out", name).read_text())
        assert odd in [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    page = Path("out/PRIVACY.md").read_text("utf-8")
    assert page.count(r"\<b\>\[x\](y) 営業") == 3


def test_mypy_catches_a_misspelt_question_and_a_wrong_value(bundle):
    bundle(EVERY_TYPE)
    right = ['set("shell", "x")', 'add("flags", "fast")', 'set("flags", ["fast"])']
    right += ['observe("builds", 2)', 'set("crashed", True)', "start()"]
    wrong = ['set("shel", "x")', 'add("shell", "x")', 'observe("builds", "2")', 'set("flags", "x")']
    Path("app.py").write_text("import out\n" + "".join(f"out.{x}\n" for x in right + wrong))
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", "/dev/null", "app.py"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    places = [line.split(": ")[0] for line in lines if ": error:" in line]
    assert places == [f"app.py:{number}" for number in range(8, 12)]
