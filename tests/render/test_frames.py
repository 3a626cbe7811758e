"""Every `to_pandas` gives a frame that Parquet can hold."""

import io

import pandas as pd
import pytest

import deniable as dn

SURVEY = """
id = "mixed"
ask = "{ask}"
epsilon = 18
[questions.plain]
type = "yes-no"
[questions.shy]
type = "yes-no"
missing = "Skipped"
[questions.size]
categories = [1, 2]
other = "3 or more"
mechanism = "randomized-response"
[questions.hours]
type = "number"
low = 0
high = 80
[questions.drinks]
type = "multi"
categories = [1, 2]
other = "tea"
[questions.word]
type = "text"
max_length = 4
"""
ANSWERS = {
    "plain": [True, False, True] * 100,
    "shy": [True, False, None] * 100,
    "size": [1, 2, "3 or more"] * 100,
    "hours": [10, 40, 45] * 100,
    "drinks": [{1}, {"tea"}, set()] * 100,
    "word": ["a", "b", "a"] * 100,
}


def reports_of(folder, ask):
    (folder / "survey.toml").write_text(SURVEY.format(ask=ask))
    return dn.Survey.load(folder / "survey.toml").randomize(ANSWERS, insecure_seed=1)


def stored(result):
    frame = result.to_pandas()
    back = pd.read_parquet(io.BytesIO(frame.to_parquet()))
    assert (back.shape, list(back.index)) == (frame.shape, list(frame.index))
    return back


@pytest.mark.parametrize("ask", ["all", "one"])
def test_reports_and_results(tmp_path, ask):
    reports = reports_of(tmp_path, ask)
    results, frame = dn.estimate(reports), stored(reports)
    assert {"True", "Skipped", "1", "mean"} <= set(stored(results).category)
    indexes = {name: list(stored(results[name]).index) for name in results}
    assert (indexes["plain"], indexes["size"]) == ([False, True], ["1", "2", "3 or more"])
    for name in ("shy", "size"):
        again = dn.analysis.prevalence(frame, name, reports[name].mechanism)
        assert again.shares == pytest.approx(results[name].shares)


def test_groups_and_tables(tmp_path):
    reports, by = reports_of(tmp_path, "all"), [True, "unsure", 3] * 100
    groups = stored(dn.analysis.prevalence(reports, "shy", by=by))
    assert groups.loc[("unsure", "False"), "n"] == 100
    assert ("Skipped", "1") in stored(dn.analysis.crosstab(reports, "shy", "size")).index
    assert (True, "True") in stored(dn.analysis.crosstab(reports, "plain", by)).index
