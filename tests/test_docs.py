"""The examples in the README, the docs and examples/ run, and the docs cover the public names.

To rewrite the output that the pages show: DENIABLE_REFRESH_DOCS=1 pytest tests/test_docs.py
"""

import os
import re
import runpy
from pathlib import Path

import matplotlib.figure  # noqa: F401  The oldest one warns as it loads, in the first page to plot.
import nbclient
import nbformat
import pytest
import typer
from support.examples import BLOCK
from support.manual import run_page
from support.transcripts import VARIES, with_real_output

import deniable as dn
from deniable import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_on_a_page_print_what_it_shows(page, tmp_path, deniable):
    shown, real = page.read_text("utf-8"), run_page(page, tmp_path, deniable)
    if os.environ.get("DENIABLE_REFRESH_DOCS"):
        page.write_text(real, "utf-8")
    else:
        assert shown == real, "If the new output is right, run again with DENIABLE_REFRESH_DOCS=1."


@pytest.mark.parametrize(
    ("marker", "shown", "real"),
    [
        ("", "n is 1\nn is 5\nn is 3\n", "n is 1\nn is 2\nn is 3\n"),
        ("", "...\nn is 4\n", "...\nn is 3\n"),
        (VARIES, "n is 70\n...\n", "n is 70\n...\n"),
        (VARIES, "k is 70\n...\n", "n is 1\n...\n"),
    ],
)
def test_stale_output_is_replaced(marker, shown, real):
    page = marker + "```python\nfor n in (1, 2, 3): print('n is', n)\n```\n\n```text\n{}```\n"
    assert with_real_output(page.format(shown), None) == page.format(real)


def test_the_notebook_runs_and_draws(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "census.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    shown = {kind for output in outputs for kind in output.get("data", {})}
    assert {"text/html", "image/png"} <= shown


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda s: s.name)
def test_an_example_script_runs(script, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_has_every_public_name_and_command():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in dn.__all__ if not re.search(rf"`(dn\.)?{name}\b", reference)] == []
    assert [name for name in cli.COMMANDS if f"deniable {name}" not in reference] == []


def test_the_manual_has_every_flag():
    commands = typer.main.get_command(cli.build_app()).commands
    flags = {
        max(parameter.opts, key=len)
        for command in commands.values()
        for parameter in command.params
        if parameter.opts[0].startswith("-")
    }
    assert [flag for flag in sorted(flags) if not re.search(rf"{flag}(?![\w-])", MANUAL)] == []
