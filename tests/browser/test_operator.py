"""The page of a shuffler's operator, and the curator's page for a survey with a shuffler."""

import base64
import os
import re
from datetime import UTC, datetime, timedelta

import pytest
from browser.visiting import MARKUP, SALES, downloaded, expect, press, refresh, visit
from collector.running import running
from shuffler.both import shuffling

import deniable as dn
from deniable.device.sealing import binding, seal
from deniable.render.catalogue import languages, say
from deniable.render.epsilon import epsilon_text

SHUFFLER = "[shuffler]\nepsilon = 0.5\ndelta = 0.001\ncrowd = 20\n"
STAFF = f'id = "staff"\ntitle = "{MARKUP}"\nintro = "{MARKUP}"\nmin_respondents = 1\n{SHUFFLER}'
DAILY = 'id = "daily"\nrounds = "daily"\nbudget_per = "round"\nlate_days = 5\ninvitations = false\n'
SURVEYS = [
    STAFF + SALES.replace("In sales?", MARKUP),
    DAILY + SHUFFLER + SALES,
    DAILY + "edition = 2\n" + SHUFFLER + SALES.replace("sales", "stores"),
]


@pytest.fixture(scope="module")
def collector(chromium, tmp_path_factory):
    with running(tmp_path_factory.mktemp("collector"), *SURVEYS) as server:
        yield server


def send(shuffler, name, extras, *, bound_to=None, **query):
    """A submission for each of `extras`. One that is `bound_to` another question does not open."""
    path = f"/v1/surveys/{name}"
    survey = dn.Survey.from_document(shuffler.public.get(path, params=query).json())
    (unit,) = survey.units
    submissions = []
    for extra in extras:
        info = binding(survey.fingerprint, bound_to or unit, extra.get("round"))
        report = base64.b64encode(seal(survey.public_key, info, b"\1")).decode()
        sealed = {"reports": {unit: report}, "public_key": survey.public_key}
        submissions.append({"id": os.urandom(16).hex(), **sealed, **extra})
    body = {"fingerprint": survey.fingerprint, "submissions": submissions}
    shuffler.public.post(f"{path}/reports", json=body).raise_for_status()
    return survey


def states(shuffler, name):
    progress = shuffler.curator.get(f"/v1/surveys/{name}/progress").json()
    return [batch["state"] for batch in progress["batches"]]


def test_the_operator_invites_waits_and_releases(collector, tab, check, tmp_path):
    curator = visit(tab(), f"{collector.link('staff')}/results#token={collector.token}")
    with shuffling(tmp_path, collector.link("staff")) as shuffler:
        page = visit(tab(), f"{shuffler.link('staff')}/operator#token={collector.token}")
        expect(page.get_by_role("alert")).to_contain_text("not accepted")
        page.get_by_label("Operator’s token").fill(shuffler.token)
        press(page, "Open the page")
        expect(page.locator("#status")).to_contain_text("0 people have answered")
        page.click("#questions")
        expect(page.locator("h1, .written, li")).to_have_text([MARKUP] * 3)
        assert page.get_attribute("#their-page", "href") == shuffler.link("staff")

        page.fill("#count", "21")
        press(page, "Create links")
        _, saved = downloaded(page, "Save these links")
        invited = [{"invitation": code} for code in re.findall(r'#\w+=(.*)"', saved.decode())]
        survey = send(shuffler, "staff", invited[:19])
        refresh(page)
        expect(page.locator("#need")).to_have_text("At least 20 are needed, so 1 more.")
        expect(page.get_by_role("button", name="Close and release")).to_be_disabled()
        expect(page.locator("#erase")).to_be_hidden()
        check(page)

        expect(curator.locator(".held")).to_contain_text("The shuffler holds the reports")
        assert survey.epsilon > 0.51
        for shown in (page.locator("main"), curator.locator(".held")):
            expect(shown).to_contain_text("epsilon of 0.5 (delta 0.001)")
            expect(shown).to_contain_text(f"it is {epsilon_text(survey.epsilon)}.")
        assert not re.search(r"\b0 respondents|So far", curator.inner_text("main"))
        assert curator.locator("main").locator("a, button").count() == 0
        check(curator)

        send(shuffler, "staff", invited[19:20], bound_to="another")
        refresh(page)
        for decision in ("Cancel", "Close and release"):
            assert states(shuffler, "staff") == ["collecting"]
            page.click("#release")
            expect(page.get_by_role("dialog")).to_contain_text("cannot be undone")
            assert page.locator("#erase").count() == 0
            press(page.get_by_role("dialog"), decision)
        expect(page.locator("#status")).to_contain_text(re.compile("of 20 people.*may stop"))
        assert page.locator("#release, #create").count() == 0

    page.evaluate("dispatchEvent(new Event('collectorchange'))")
    expect(page.locator(".trouble")).to_contain_text("The shuffler is not answering")
    refresh(curator)
    expect(curator.locator(".results")).to_contain_text("19")
    expect(curator.locator(".skipped")).to_contain_text("1 sealed report did not open")
    expect(curator.locator(".held")).to_be_hidden()
    assert curator.locator("#manage, #to-manage").count() == 0
    check(curator)


def test_small_batches_are_erased_and_others_wait_for_the_collector(
    collector, tab, check, tmp_path
):
    """The last test here, since it ends the collector."""
    with shuffling(tmp_path, collector.link("daily")) as shuffler:
        today = shuffler.public.get("/v1/surveys/daily").json()["round"]
        earlier = f"{datetime.now(UTC) - timedelta(days=2):%F}"
        send(shuffler, "daily", [{"round": earlier}] * 21, edition=1)
        send(shuffler, "daily", [{"round": today}] * 18, edition=1)
        send(shuffler, "daily", [{"round": today}] * 5)
        curator = visit(tab(), f"{collector.link('daily')}/results#token={collector.token}")
        expect(curator.locator(".held")).to_contain_text(f"Results for round {today} come when")

        page = visit(tab(), f"{shuffler.link('daily')}/operator#token={shuffler.token}")
        expect(page.locator("main")).to_contain_text("Anyone with the link can answer many times")
        expect(page.locator("#need")).to_contain_text("15 more")  # Though 23 have answered.
        expect(page.locator("tbody tr")).to_have_text(
            [f"{today}25Collecting", f"{today}118Collecting", f"{earlier}121Collecting"]
        )
        page.click("#give-up")
        for language in [*(set(languages()) - {"en"}), "en"]:
            page.select_option("#language", language)
            expect(page.locator("#erase")).to_have_text(say("operator.erase", language, count=23))
            if language == "de":  # It has the longest words.
                check(page)

        page.click("#erase")
        asked = re.compile("23 people are erased.*21 people, are released.*cannot be undone")
        expect(page.get_by_role("dialog")).to_contain_text(asked)
        send(shuffler, "daily", [{"round": today}])
        press(page.get_by_role("dialog"), "Erase")
        expect(page.locator(".failure:visible")).to_contain_text("Nothing was erased")
        assert states(shuffler, "daily") == ["collecting"] * 3

        collector.kill()
        press(page, "Erase the answers of 24 people")
        press(page.get_by_role("dialog"), "Erase")
        expect(page.locator("tbody tr").last).to_contain_text("Trying again")
        expect(page.locator("#status")).to_contain_text(re.compile("Keep the program.*are kept"))
        assert "may stop" not in page.inner_text("main")
        assert states(shuffler, "daily") == ["sending", "discarded", "discarded"]
        check(page)

        progress = shuffler.curator.get("/v1/surveys/daily/progress").json()
        del progress["batches"][0]
        page.route("**/progress?", lambda route: route.fulfill(json=progress))
        refresh(page)
        expect(page.locator("#status")).to_contain_text(re.compile("Nothing was rel.*24 people"))
        shuffler.kill()
