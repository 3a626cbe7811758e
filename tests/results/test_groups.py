"""Many groups: held in little room, and shown with the figures that each has by itself."""

import csv
import io
import json
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.stats import norm
from support.pages import parsed

import deniable as dn
from deniable.results.sums import Sum
from deniable.results.tallying import Tallies

MECHANISMS = {
    "yes-no": (dn.RandomizedResponse(), [True, False]),
    "category": (dn.UnaryEncoding(300, epsilon=2), [0, 299]),
    "tick-all": (dn.TickAll(["a", "b"], epsilon=2), [["a"], []]),
    "number": (dn.Numeric(0, 9, epsilon=2), [1.5, 9]),
    "text": (dn.Strings(epsilon=6, max_length=3), ["cat", "dog"]),
}


def grouped(tmp_path, question, answers, groups):
    (path := tmp_path / "survey.toml").write_text(
        f'id = "s"\n[questions.q]\nepsilon = 4\n{question}\n'
        f"[questions.site]\ncategories = {groups}\nprotect = false"
    )
    table = {"q": answers, "site": np.arange(len(answers)) % groups}
    return dn.Survey.load(path).randomize(table, insecure_seed=1)


@pytest.mark.parametrize("kind", MECHANISMS)
def test_a_sum_is_the_tally_however_its_rows_arrive(kind):
    mechanism, answers = MECHANISMS[kind]
    reports = mechanism.randomize(answers * 30_000)
    parts = np.split(reports.data, [1, 3, 700, 10_000, 20_000, 40_000, 59_999])
    total = Sum.of_tally(mechanism.aggregate([]))
    for rows in parts:
        total += Sum.of_rows(mechanism, rows, False)
    assert pickle.loads(pickle.dumps(total)).tally() == mechanism.aggregate(reports)


def test_a_sum_keeps_large_counts_and_stops_growing():
    mechanism = MECHANISMS["text"][0]
    batch = Sum.of_rows(mechanism, mechanism.randomize(["cat"] * 200_000).data, False)
    total = batch
    for _ in range(30):
        total += total
    assert np.array_equal(total.tally().counts, batch.tally().counts << 30)
    assert total.size < batch.tally().counts.nbytes / 4


def test_a_thousand_groups_of_text_take_the_room_of_their_reports(tmp_path):
    reports = grouped(tmp_path, 'type = "text"\nmax_length = 8', ["cat"] * 5000, 1000)
    tracemalloc.start()
    try:
        (tallies := Tallies()).count(reports, by="site")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(tallies.groups) == 1000
    assert peak < 20e6


def test_streamed_output_has_each_groups_own_figures(tmp_path, deniable):
    reports = grouped(tmp_path, "categories = 210", np.arange(900) % 7, 15)
    dn.write_reports(reports, path := tmp_path / "reports.parquet")
    own = reports["q"].mechanism.aggregate(reports["q"][4::15]).estimate().to_dict()
    results = pickle.loads(pickle.dumps(dn.estimate(path, by="site")))
    document = results.to_dict()
    assert document["questions"]["q"]["groups"]["4"] == own
    printed = deniable("estimate", path, "--by", "site", "--format", "json").out
    assert printed == json.dumps(document, ensure_ascii=False, indent=2) + "\n"
    printed = deniable("estimate", path, "--by", "site", "--format", "csv").out
    rows = [row for row in csv.DictReader(io.StringIO(printed)) if row["group"] == "4"]
    assert [float(row["share"]) for row in rows] == [row["share"] for row in own["estimates"]]


def test_a_page_gives_many_groups_a_line_each(tmp_path):
    results = dn.estimate(grouped(tmp_path, "categories = 100", [7] * 4000, 200), by="site")
    page, last = results.to_html(), results.to_dict()["questions"]["q"]["groups"]["199"]
    assert len(page) < 250_000
    section = parsed(page).one("section")
    place = [heading.one("bdi").text for heading in section.all("h4")].index("7")
    low, high = section.all(".listed")[place].rows["199"].one(".figure").figures
    row = last["estimates"][7]
    factor = norm.isf(0.025 / 100) / norm.isf(0.025)  # It was picked from 100 answers.
    guess = min(row["share"], row["high"])
    widened = 100 * (guess - factor * (guess - row["low"])), 100 * row["high"]
    assert (low, high) == pytest.approx(widened, abs=5)  # One person.
    assert "--by site --format csv" in page
    assert "12 of 200 groups are shown" in results._repr_html_()


def test_running_out_of_memory_is_said(tmp_path, deniable, monkeypatch):
    dn.write_reports(dn.RandomizedResponse().randomize([True]), path := tmp_path / "reports")
    monkeypatch.setattr(Sum, "tally", lambda self: np.empty(1 << 60, np.uint8))
    outcome = deniable("estimate", path)
    assert (outcome.status, outcome.err[:21]) == (2, "Error: Memory ran out")
