"""A warning in a table or a page is in the JSON too."""

import csv
import io
import json
import re

import matplotlib
import numpy as np
import pytest
from support.pages import page_of

import deniable as dn
from deniable.mechanisms.reports import Origin
from deniable.mechanisms.tally import with_origin
from deniable.render.catalogue import say


def tally(counts, n=1000):
    return dn.Tally(dn.UnaryEncoding(len(counts), p=0.75, q=0.25), n=n, counts=counts)


def simulated(mechanism, answers):
    return mechanism.aggregate(mechanism.randomize(answers, insecure_seed=1))


CASES = {
    "may be all noise": lambda: tally([7, 7, 6], n=20),
    "below 0%": lambda: tally([700, 300, 240]),
    "could tick several": lambda: simulated(dn.TickAll(["a", "b"], epsilon=3), [["a"]] * 500),
    "Simulated": lambda: simulated(dn.RandomizedResponse(), [True, False] * 500),
    "smooth fit": lambda: simulated(
        dn.Numeric(0, 9, epsilon=2, target="distribution"), np.linspace(0, 9, 500)
    ),
    "No string stands out": lambda: simulated(dn.Strings(epsilon=1, max_length=3), ["a"] * 9),
}
ON_THE_PAGE = {  # It has its own words for these.
    "may be all noise": "little can be said",
    "below 0%": "a share below zero",
    "smooth fit": "any one number",
    "No string stands out": "No answer is common enough",
}


@pytest.mark.parametrize("warning", CASES)
def test_every_output_has_the_same_notes(warning, deniable, tmp_path):
    source = CASES[warning]()
    source.save(path := tmp_path / "tally.json")
    (entry,) = json.loads(deniable("estimate", path, "--format", "json").out)["questions"].values()
    notes = entry["notes"]
    assert any(warning in note for note in notes)
    assert source.estimate().to_dict()["notes"] == notes

    assert list(source.estimate().as_tables()[0].notes)[-len(notes) :] == notes
    assert " ".join(deniable("estimate", path).out.split()).endswith(" ".join(notes))
    assert ON_THE_PAGE.get(warning, warning) in page_of(dn.estimate(path)).text


def test_adjusted_shares_say_so():
    entry = tally([700, 300, 240]).estimate().consistent().to_dict()
    assert [note.split(" to be")[0] for note in entry["notes"]] == ["Shares are adjusted"]


def test_clear_figures_have_no_notes():
    assert "notes" not in tally([500, 400, 350]).estimate().to_dict()


@pytest.mark.parametrize(("stand_out", "noise"), [(60, True), (400, False)])
def test_whether_all_is_noise_does_not_depend_on_the_rows_shown(stand_out, noise):
    estimate = tally([285] * stand_out + [250] * (4000 - stand_out)).estimate()
    assert ("all noise" in " ".join(repr(estimate).split())) == noise
    assert ("all noise" in str(estimate.to_dict().get("notes"))) == noise


@pytest.mark.parametrize("rounds", [1, 3, 30])
def test_a_misfit_is_prominent_in_every_output(rounds, deniable, tmp_path):
    good, bad = tally([500, 400, 350]), tally([900, 900, 900])
    for round in range(rounds):
        with_origin(good if round else bad, Origin(round=str(round))).save(tmp_path / str(round))
    warning, command = say("results.misfit"), ["estimate", tmp_path, "--by", "round"]
    for form in ("table", "json", "csv"):
        assert deniable(*command, "--format", form).err.endswith(f": {warning}\n")
    assert f"n = 1,000 WARNING: {warning} category" in " ".join(deniable(*command).out.split())
    header, *rows = csv.reader(io.StringIO(deniable(*command, "--format", "csv").out))
    assert header[-2:] == ["simulated", "warning"]
    assert {row[1] for row in rows if row[-1] == warning} == {"0"}

    results = dn.estimate(tmp_path, by="round")
    top, _, rest = results.to_html().partition("<section ")
    assert "cannot be trusted" in top
    assert re.search(f'role="alert">.*{warning}', rest)
    assert re.search(f'role="alert".*{warning}', results._repr_html_())
    frame = results.to_pandas()
    assert (list(frame), frame.attrs["notes"][0][:7]) == (header, "WARNING")


def test_an_estimates_frame_and_plot_carry_its_notes():
    matplotlib.use("Agg")
    estimate = tally([900, 900, 900]).estimate()
    notes = estimate.to_dict()["notes"]
    assert estimate.to_pandas().attrs["notes"] == notes
    assert set(estimate.to_pandas()["warning"]) == {notes[0]}
    ax = estimate.plot()
    drawn = " ".join(text.get_text() for text in ax.texts).replace("\n", " ")
    matplotlib.pyplot.close(ax.figure)
    assert drawn == "WARNING: " + " ".join(notes)


def test_a_number_tuned_for_its_mean_is_printed_and_plotted_without_bins():
    matplotlib.use("Agg")
    estimate = simulated(dn.Numeric(0, 100, epsilon=2), [40] * 500).estimate()
    assert "no bins or quantiles are shown" in " ".join(repr(estimate).split())
    assert not re.search("20 to 40|Quantiles|smooth", repr(estimate))
    assert "20 to 40" in repr(estimate.histogram())
    assert "20 to 40" in [row["category"] for row in estimate.to_dict()["estimates"]]
    ax = estimate.plot()
    matplotlib.pyplot.close(ax.figure)
    assert (list(ax.patches), list(ax.lines[0].get_xdata())) == ([], [estimate.mean])
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [estimate.low, estimate.high]
    assert ax.get_xlim()[0] <= 0 < 100 <= ax.get_xlim()[1]


def test_a_csv_has_its_notes_beside_it_and_no_new_column(deniable, tmp_path):
    tally([700, 300, 240]).save(tmp_path / "tally")
    outcome = deniable("estimate", tmp_path / "tally", "--format", "csv")
    assert outcome.out.splitlines()[0].endswith(",n,epsilon,simulated")
    assert outcome.err == f"answer: {say('results.out_of_range')}\n"


@pytest.mark.parametrize("method", [False, "auto", "bayes"])
def test_an_unprotected_count_is_exact_and_says_nothing_of_noise(method, tmp_path):
    (path := tmp_path / "s.toml").write_text(
        'id = "s"\n[questions.q]\ncategories = 3\nprotect = false'
    )
    results = dn.estimate(dn.Survey.load(path).randomize({"q": [0, 0, 1]}), consistent=method)
    assert results["q"].counts.tolist() == [2, 1, 0]
    assert "notes" not in results["q"].to_dict()
    assert "told from zero" not in f"{results}{results.to_html()}"
