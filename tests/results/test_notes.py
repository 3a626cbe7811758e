"""A warning in a table or a page is in the JSON too."""

import html
import json
import re

import numpy as np
import pytest

import deniable as dn


def tally(counts, n=1000):
    return dn.Tally(dn.UnaryEncoding(len(counts), p=0.75, q=0.25), n=n, counts=counts)


def simulated(mechanism, answers):
    return mechanism.aggregate(mechanism.randomize(answers, insecure_seed=1))


CASES = {
    "may be all noise": lambda: tally([7, 7, 6], n=20),
    "below 0%": lambda: tally([700, 300, 240]),
    "could tick several": lambda: simulated(dn.TickAll(["a", "b"], epsilon=3), [["a"]] * 500),
    "Simulated": lambda: simulated(dn.RandomizedResponse(), [True, False] * 500),
    "smooth fit": lambda: simulated(dn.Numeric(0, 9, epsilon=2), np.linspace(0, 9, 500)),
    "No string stands out": lambda: simulated(dn.Strings(epsilon=1, max_length=3), ["a"] * 9),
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
    page = dn.estimate(path).to_html()
    below_chart = re.findall('<p class="note">(.*)</p>', page.partition("<section>")[2])[1:]
    banner = re.findall("<strong>(.*)</strong>", page)
    assert [html.unescape(re.sub("</?code>", "`", p)) for p in below_chart + banner] == notes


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
