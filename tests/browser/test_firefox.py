"""The main paths in Firefox, over https behind the manual's nginx."""

import csv
import io
import json
import re
from types import SimpleNamespace

import pytest
from browser.webdriver import ROOT, firefox, nginx_before, soon
from collector.running import running
from shuffler.both import both, invite

import deniable as dn

PHONE, DESKTOP = 390, 1280
STAFF = ROOT / "examples/staff.toml"
KIOSK = """id = "kiosk"
invitations = true
min_respondents = 1
[questions.sales]
type = "yes-no"
[questions.name]
type = "text"
max_length = 20
protect = false
"""
# With so little noise, a wrong report shows. One is changed by chance once in 1e8 times.
SHUFFLED = """id = "mixed"
min_respondents = 1
[shuffler]
epsilon = 20
delta = 1e-6
crowd = 2
[questions.shell]
categories = ["bash", "zsh", "fish"]
"""


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    with (
        running(folder, STAFF, KIOSK, options=["--min-respondents", "1"]) as server,
        nginx_before(server, folder) as url,
        firefox(folder) as browser,
    ):
        yield SimpleNamespace(server=server, url=url, browser=browser, downloads=folder)


def downloaded(visit, button, pattern):
    def finished():
        found = [file for file in visit.downloads.glob(pattern) if file.stat().st_size]
        return not any(visit.downloads.glob("*.part")) and found

    visit.browser.click(button)
    return soon(finished, f"Nothing like {pattern} was downloaded")[0]


def test_the_example_goes_from_its_file_through_the_page_to_spss(visit, deniable):
    pyreadstat = pytest.importorskip("pyreadstat")
    browser, questions = visit.browser, dn.Survey.load(STAFF).questions
    assert len(questions) == 25
    assert {q.type for q in questions.values()} == {"yes-no", "category", "multi", "number", "text"}
    card = {name: f"#question-{place}" for place, name in enumerate(questions)}

    browser.go(f"{visit.url}/s/staff", PHONE)
    browser.element("h1", "Arbeiten bei uns")
    assert browser.run("return isSecureContext")
    assert "gemobbt" not in browser.text()
    browser.click("#consent label")
    browser.element("legend", "gemobbt")
    assert "unterstützt" not in browser.text()
    choices = {"bullied": "Ja", "support": "Gar nicht", "leaving": "Nein", "troubles": "Schmerzen"}
    choices |= {"site": "Standort Süd", "commutes": "Ja", "benefits": "Dienstrad"}
    choices |= {name: "4" for name, q in questions.items() if len(q.labels) == 5}
    for name, label in choices.items():
        browser.click(f"{card[name]} label", label)
    typed = {"hours": "37,5", "debt": "12.500", "word": "streng", "years": "3", "minutes": "7:30"}
    for name, text in typed.items():
        browser.type(f"{card[name]} input", text)
    browser.type(f"{card['comment']} textarea", "=Mehr Grün, bitte")
    browser.click("#send")
    problem = browser.element(f"{card['minutes']} .problem", "ohne Uhrzeit")
    assert "ohne Uhrzeit" in browser.text()
    browser.type(f"{card['debt']} input", "12500")
    browser.click("#send")
    top = browser.run("return arguments[0].getBoundingClientRect().top / innerHeight", problem)
    assert 0 < top < 1
    assert not browser.overflows()
    browser.type(f"{card['minutes']} input", "7,5")
    browser.click("#send")
    browser.element(".outcome", "Die Ergebnisse erscheinen im März")
    link = browser.run("return document.querySelector('.outcome a').href")
    assert link == "https://panel.example.org/done?code=7F3A"

    browser.go(f"{visit.url}/s/staff/results?lang=de#token={visit.server.token}", DESKTOP)
    browser.element("section[id^=question-]", "gemobbt")
    assert not browser.overflows()
    spreadsheet = downloaded(visit, "#spreadsheet", "staff-results*.csv").read_text("utf-8")
    assert spreadsheet[0] == "\ufeff"
    assert {row["question"] for row in csv.DictReader(io.StringIO(spreadsheet[1:]))} >= {"hours"}
    reports, sav = downloaded(visit, "#export", "staff*.parquet"), visit.downloads / "staff.sav"
    assert deniable("export", reports, "-o", sav, "--language", "de").status == 0

    table, about = pyreadstat.read_sav(sav, apply_value_formats=True)
    (row,) = table.to_dict("records")
    assert {re.sub(r"[._].*", "", name) for name in row} == set(questions)
    assert "gemobbt" in about.column_names_to_labels["bullied"]
    assert row["support"] in ("Gar nicht", "Etwas", "Gut", "Nicht gefragt")
    given = [row[name] for name in ("site", "years", "minutes", "tools", "comment")]
    assert given == ["Standort Süd", "2 bis unter 10", 7.5, "4", "=Mehr Grün, bitte"]
    assert "streng" not in json.dumps(row)


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_invited_people_at_a_shared_computer(visit, width):
    browser, server = visit.browser, visit.server
    before = server.curator.get("/v1/surveys/kiosk/results").json()["respondents"]
    browser.go(f"{visit.url}/s/kiosk/results#token={server.token}", width)
    browser.type("#count", "2")
    browser.click("#create")
    saved = downloaded(visit, ".batch button.primary", f"kiosk-invitations-{before + 1}-*.csv")
    header, *links = [row[0] for row in csv.reader(saved.read_text("utf-8-sig").splitlines())]
    assert (header, len(links)) == ("link", 2)
    assert not browser.overflows()

    tokens = [link.partition("#")[2] for link in links]
    for token, name in zip(tokens, ["Annegret", "Bertram"], strict=True):
        browser.go(f"{visit.url}/s/kiosk?shared=1#{token}", width)
        browser.click("#question-0 label", "Ja")
        browser.type("#question-1 input", name)
        browser.click("#send")
        browser.element(".outcome", "angekommen")
        assert name in browser.text()
        browser.do("refresh")
        browser.element(".outcome")
        assert not re.search(f"{name}|angekommen", browser.text())
    assert server.curator.get("/v1/surveys/kiosk/results").json()["respondents"] == before + 2

    browser.go(f"{visit.url}/s/kiosk?shared=1#{tokens[0]}", width)
    browser.element(".outcome", "bereits verwendet")
    assert not browser.run("return document.querySelector('#send')")


def test_the_collector_opens_what_firefox_sealed_and_an_operator_released(visit, tmp_path):
    browser = visit.browser
    with both(tmp_path, SHUFFLED) as (collector, shuffler), nginx_before(shuffler, tmp_path) as url:
        for link in invite(shuffler, "mixed", 2):
            browser.go(link.replace(shuffler.url, url).replace("#", "?shared=1#"), PHONE)
            browser.click(".outcome button", "Trotzdem")
            browser.element("#parties", url.removeprefix("https://"))
            assert not browser.overflows()
            browser.click("#question-0 label", "zsh")
            browser.click("#send")
            browser.element(".outcome", "versiegelt angenommen")

        browser.go(f"{url}/s/mixed/operator#token={shuffler.token}", PHONE)
        browser.element("h2", "2 Personen")
        browser.click("main button", "freigeben")
        browser.click("dialog button", "freigeben")
        browser.element("h2", "Zugestellt")
        shells = collector.curator.get("/v1/surveys/mixed/results").json()["questions"]["shell"]
    assert [round(row["count"]) for row in shells["estimates"]] == [0, 2, 0]
