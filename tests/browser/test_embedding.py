"""The manual's snippets, as it prints them, with the surveys that it names."""

import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from browser.visiting import expect, other_site, press, serving, visit
from support.examples import BLOCK, run_text

import deniable as dn
from deniable.browser.joining import module_source

MANUAL = (Path(__file__).parents[2] / "docs/browser.md").read_text("utf-8")
OWN_SITE, OTHER_TOOL = re.findall(r"```html\n(.*?)```", MANUAL, re.DOTALL)
PAGE = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Host</title>'


@pytest.fixture
def site(chromium, deniable, tmp_path, monkeypatch):
    """It serves what `deniable init` writes. The current folder is the other site's."""
    monkeypatch.chdir(tmp_path)
    assert "$ deniable init\n$ deniable serve survey.toml\n" in MANUAL
    deniable("init")
    text = Path("survey.toml").read_text("utf-8").replace('id = "work"', "")
    with serving({"work": text}, tmp_path, tmp_path) as served:
        yield served


def test_on_your_own_site(site, tab, barriers):
    snippet = OWN_SITE.replace("https://survey.example.org", site.server.url)
    Path("index.html").write_text(PAGE + snippet, "utf-8")
    page = tab()
    for broken, why in (("**/deniable.js", "module"), ("**/v1/surveys/work", "does not answer")):
        page.route(broken, lambda route: route.abort(), times=1)
        expect(visit(page, site.origin).locator("output")).to_contain_text(
            re.compile(f"did not work.*{why}")
        )
    page.route("**/reports", lambda route: route.abort(), times=1)
    press(visit(page, site.origin), "Yes")
    expect(page.locator("output")).to_contain_text("not yet delivered")
    page.reload()
    expect(page.locator("output")).to_contain_text("was sent")
    expect(page.get_by_role("button", name="No")).to_be_disabled()
    assert (site.count("work"), barriers(page)) == (1, [])


def test_in_another_survey_tool(tab, barriers, deniable, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = MANUAL[MANUAL.index("## One question in another survey tool") :]
    *preparing, importing = (block[0] for block in BLOCK.finditer(recipe))
    run_text("\n".join(preparing), deniable)
    Path("deniable.js").write_text(module_source(), "utf-8")
    page, rows = tab(), ["person,sales"]

    def submitted():
        with page.expect_navigation():
            press(page, "Next page")
        return parse_qs(urlsplit(page.url).query, keep_blank_values=True)

    with other_site(tmp_path) as origin:
        for person, label in (("R1", "Yes"), ("R2", "No")):
            snippet = OTHER_TOOL.replace("https://your.site", origin).replace("PERSON_ID", person)
            form = f"{PAGE}<form>{snippet}<button>Next page</button></form>"
            Path(f"{person}.html").write_text(form, "utf-8")
            visit(page, f"{origin}/{person}.html").get_by_role("button", name=label).first.click()
            expect(page.get_by_role("status")).to_contain_text("has been randomized")
            fields = submitted()
            assert fields in ({"sales": ["AA=="]}, {"sales": ["AQ=="]})
            expect(page.get_by_role("status")).to_contain_text("has been randomized")
            expect(page.get_by_role("button", name="Yes")).to_be_disabled()
            assert submitted() == fields
            rows.append(f"{person},{fields['sales'][0]}")
        assert barriers(page) == []
        assert page.evaluate("localStorage.length") == 2

        page.evaluate("localStorage.clear()")
        page.add_init_script("Storage.prototype.setItem = () => { throw new Error('Full.') }")
        page.reload()
        press(page, "Yes")
        expect(page.get_by_role("status")).to_contain_text("did not work. Full.")
        assert submitted() == {"sales": [""]}

    Path("responses.csv").write_text("\n".join(rows), "utf-8")
    run_text(importing, deniable)
    assert dn.estimate("reports.parquet")["sales"].n == 2
