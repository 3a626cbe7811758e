"""The examples that each release published run unchanged."""

import runpy

from support.manual import run_page


def test_the_pages_run(release, deniable, tmp_path_factory, subtests):
    for page in [release / "README.md", *sorted((release / "docs").glob("*.md"))]:
        with subtests.test(page.name):
            run_page(page, tmp_path_factory.mktemp("page"), deniable)


def test_the_scripts_run(release, capsys, tmp_path_factory, monkeypatch):
    scripts = sorted((release / "examples").glob("*.py"))
    assert scripts
    for script in scripts:
        monkeypatch.chdir(tmp_path_factory.mktemp("script"))
        runpy.run_path(str(script), run_name="__main__")
        assert capsys.readouterr().out, script.name
