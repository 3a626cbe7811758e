import itertools
import json
import re
import tempfile
from collections import Counter

import pytest
from collector.postgres import either_database
from collector.running import TOKEN
from collector.samples import as_submissions, contents, refusal, toml
from scipy import stats

import deniable as dn
from deniable.collector import export, mixing, results
from deniable.collector.database import read_submissions, read_tallies, stream_submissions


def exported(collector, folder, **query):
    path = folder / "export.parquet"
    path.write_bytes(collector.get("export", **query).raise_for_status().content)
    return dn.read_reports(path)


def test_every_curator_route_needs_the_token(start):
    collector = start(toml("invitations = true"))
    paths = collector.client.get("/openapi.json").json()["paths"]
    routes = [(m, path) for path in paths for m, o in paths[path].items() if "security" in o]
    routes.remove(("get", "/metrics"))  # It needs the token only from other computers.
    assert {path.rpartition("/")[2] for _, path in routes} == {
        "results", "rounds", "export", "close", "invitations", "progress", "series", "metrics",
        "compare", "batches",
    }  # fmt: skip
    wrong = [b"", b"Bearer", b"Bearer \xff", f"Bearer {TOKEN}x", f"Basic {TOKEN}"]
    for (method, path), header in itertools.product(routes, wrong):
        response = collector.client.request(
            method, path.format(survey_id="work"), headers={"Authorization": header}, json={}
        )
        assert refusal(response) == (401, "unauthorized")
        assert response.headers["WWW-Authenticate"] == "Bearer"
    assert collector.client.get(collector.path).json()["closed"] is False


def test_results_and_export_are_withheld_below_twenty_respondents(start):
    collector = start(toml())
    collector.send(collector.new(19))
    assert collector.get("results", confidence=0.9).json() == {
        "simulated": False,
        "confidence": 0.9,
        "interval": "exact",
        "questions": {},
        "respondents": 19,
        "closed": False,
        "round": None,
        "min_respondents": 20,
        "withheld": True,
        "groupings": [],
    }
    assert refusal(collector.get("export")) == (409, "withheld")
    collector.send(collector.new(1))
    shown = collector.get("results")
    assert (shown.json()["withheld"], list(shown.json()["questions"])) == (False, ["sales", "job"])
    assert shown.headers["Cache-Control"] == "no-store"
    assert collector.get("export").status_code == 200


def test_results_take_the_options_of_estimate(start, deniable, location):
    collector = start(toml("min_respondents = 0"))
    assert collector.get("results").json()["questions"] == {}
    collector.send(collector.new(40))
    shown = collector.get("results", interval="anytime", confidence=0.9, consistent="true").json()
    flags = "--interval", "anytime", "--confidence", "0.9", "--consistent", "--format", "json"
    assert shown["questions"] == json.loads(deniable("estimate", location, *flags).out)["questions"]
    for query in ({"interval": "x"}, {"confidence": 95}, {"confidence": "nan"}, {"limit": 0}):
        assert refusal(collector.get("results", **query)) == (422, "invalid_request")


@either_database
@pytest.mark.parametrize("ask", ["all", "one"])
def test_an_export_holds_every_submission_in_a_new_order(start, tmp_path, monkeypatch, ask):
    monkeypatch.setattr(mixing, "_HEAP_BYTES", 2000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    collector = start(toml(f'ask = "{ask}"'))
    collector.send(batch := collector.new(300))
    location = collector.service.location
    copies = [
        exported(collector, tmp_path),
        exported(collector, tmp_path),
        read_submissions(location),
    ]
    orders = [contents(batch), *(contents(as_submissions(copy)) for copy in copies)]
    blocks = [contents(as_submissions(block)) for block in stream_submissions(location)]
    assert max(map(len, blocks)) < 150
    orders.append([submission for block in blocks for submission in block])
    for first, second in itertools.combinations(orders, 2):
        assert first != second
        assert sorted(first) == sorted(second)
    (sources,) = {copy["job"].origin.sources for copy in copies}
    assert sources == read_tallies(location)[1]["job"].origin.sources != frozenset()
    assert not list(tmp_path.glob("deniable-export-*"))


def test_a_database_and_its_export_are_known_to_be_the_same_people(start, deniable, tmp_path):
    collector = start(toml())
    collector.send(collector.new(20))
    exported(collector, tmp_path)
    assert deniable("estimate", collector.service.location).status == 0
    assert deniable("estimate", collector.service.location, tmp_path / "export.parquet").status == 2


def test_every_order_is_equally_likely_across_piles(start, monkeypatch):
    monkeypatch.setattr(mixing, "_HEAP_BYTES", 80)  # Two rows.
    collector = start(toml())
    jobs = ["AQA=", "AgA=", "BAA="]
    collector.send(
        [collector.new(1)[0] | {"reports": {"sales": "AA==", "job": job}} for job in jobs]
    )
    trials, orders = 900, Counter()
    with collector.database.reading() as connection:
        for _ in range(trials):
            piles = list(export.shuffled(connection, collector.stored, {0: 3}))
            orders[b"".join(pile.tobytes() for pile in piles)] += 1
    assert (len(piles), len(orders)) == (2, 6)
    chi_square = sum((seen - trials / 6) ** 2 / (trials / 6) for seen in orders.values())
    assert chi_square < stats.chi2.isf(1e-9, 5)


def test_an_export_with_nowhere_to_go_gives_503(start, tmp_path, monkeypatch):
    collector = start(toml())
    collector.send(collector.new(20))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert refusal(collector.get("export")) == (503, "overloaded")


def test_a_bug_is_logged_by_its_place_and_never_its_message(start, monkeypatch, caplog):
    def broken(database, stored, round_name, *options):
        raise KeyError(round_name)

    monkeypatch.setattr(results, "results", broken)
    assert refusal(start(toml()).get("results", round="from-the-request")) == (
        500,
        "internal_error",
    )
    assert "KeyError" in caplog.text
    assert "in broken" in caplog.text
    assert "from-the-request" not in caplog.text


def test_metrics_count_requests_and_say_nothing_of_any_survey(start):
    collector = start(toml())
    batch = collector.new(3)
    collector.send(batch + batch[:1])
    collector.get("export")
    text = collector.client.get("/metrics").text
    samples = dict(line.split(" ") for line in text.splitlines() if not line.startswith("#"))
    assert samples['deniable_submissions_total{outcome="accepted"}'] == "3"
    assert samples['deniable_submissions_total{outcome="duplicate"}'] == "1"
    assert samples['deniable_errors_total{code="withheld"}'] == "1"
    assert samples['deniable_request_duration_seconds_bucket{le="+Inf"}'] == "2"
    assert not re.search("work|sales|job", text)


def test_openapi_describes_the_upload_and_refers_only_to_itself(start):
    response = start(toml()).client.get("/openapi.json")
    document = response.json()
    body = document["paths"]["/v1/surveys/{survey_id}/reports"]["post"]["requestBody"]
    schema = body["content"]["application/json"]["schema"]
    assert schema["properties"]["submissions"]["items"]["required"] == ["id", "reports"]
    names = document["components"]["schemas"]
    references = set(re.findall(r'"\$ref":"([^"]*)"', response.text))
    assert references
    assert references <= {f"#/components/schemas/{name}" for name in names}


def test_the_front_page_names_no_survey_and_a_trailing_slash_is_forgiven(start):
    client = start(toml()).client
    assert "work" not in client.get("/").raise_for_status().text
    landed = client.get("/s/work/?shared=1", follow_redirects=True).raise_for_status().url
    assert landed == "https://survey.test/s/work?shared=1"
