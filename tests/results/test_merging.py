"""What is passed on has no figure about a few people, even after subtraction."""

import csv
import io
import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from support.surveys import parse_survey

import deniable as dn
from deniable.estimation.merging import pooled, runs
from deniable.results.model import passed_on

SURVEY = """
id = "s"
min_respondents = 5
[questions.stress]
type = "yes-no"
epsilon = 2
[questions.open]
protect = false
"""
TEXT = 'type = "text"\nmax_length = 30'
NUMBER = 'type = "number"\nlow = 0\nhigh = 1000\nmissing = "None"'
SCALE = 'categories = [3, 1, 2]\nlabels = ["Low", "Mid", "High"]\nordered = true'


def reports(question, answers, **kept):
    """`answers` says how many people gave each to the unprotected question."""
    given = [answer for answer, count in answers.items() for _ in range(count)]
    table = {"stress": np.arange(len(given)) % 2 == 0, "open": given}
    made = parse_survey(SURVEY + question).randomize(table, insecure_seed=1)
    return replace(made, kept=kept)


def shown(source, language=None, **options):
    return passed_on(dn.estimate(source, **options), language).to_dict()["questions"]


def sizes(entry):
    return [(label, group["n"]) for label, group in entry["groups"].items()]


def counts(entry):
    return [(row["category"], row["count"]) for row in entry["estimates"]]


def test_every_merged_group_reaches_the_minimum_and_none_is_lost():
    for length in range(1, 6):
        for given in itertools.product([1, 2, 4, 5, 9], repeat=length):
            small = pooled(given, 5)
            apart = [[place] for place in range(length) if place not in small]
            for parts in (runs(given, 5), apart + [small] * bool(small)):
                assert sorted(itertools.chain(*parts)) == list(range(length))
                assert len(parts) == 1 or all(sum(given[p] for p in part) >= 5 for part in parts)


def test_a_lone_person_joins_the_smallest_group_and_is_not_named():
    source = reports(TEXT, {"Oslo": 9, "Rome": 6, "Ann's farm": 1, "oslo": 1})
    results = dn.estimate(source, by="open")
    merged = [("Oslo", 9), ("Rome and smaller groups", 8)]
    page = shown(source, by="open")
    assert sizes(page["stress"]) == counts(page["open"]) == merged
    together = source["stress"].mechanism.aggregate(source["stress"][9:]).estimate().to_dict()
    assert page["stress"]["groups"]["Rome and smaller groups"] == together
    for text in (json.dumps(page), results.to_html()):
        assert "farm" not in text
        assert "oslo" not in text  # The note about spellings names it.
    assert ("Ann's farm", 1) in sizes(results.to_dict()["questions"]["stress"])


def test_small_groups_that_are_enough_together_leave_the_others_alone():
    answers = {"Smaller groups together": 5, "a": 3, "b": 2}
    assert sizes(shown(reports(TEXT, answers), by="open")["stress"]) == [
        ("Smaller groups together", 5),
        ("(Smaller groups together)", 5),
    ]


def test_one_large_group_is_not_shown_beside_the_total():
    entry = shown(reports("categories = 2", {0: 30, 1: 4}), by="open")["stress"]
    assert "groups" not in entry
    assert any("no figures by group" in note for note in entry["notes"])


def test_a_scale_merges_neighbours_in_the_readers_language():
    german = '\n[translations.de]\nquestions.open.labels = ["Tief", "Mittel", "Hoch"]'
    source = reports(SCALE + german, {2: 9, 1: 7, 3: 1})
    assert sizes(shown(source, by="open")["stress"]) == [("Low + Mid", 8), ("High", 9)]
    page = shown(source, "de-AT", by="open")
    assert sizes(page["stress"]) == [("Tief + Mittel", 8), ("Hoch", 9)]
    assert [row["label"] for row in page["open"]["estimates"]] == ["Tief + Mittel", "Hoch"]


@pytest.mark.parametrize(
    ("question", "answers", "is_split"),
    [
        ("categories = 3", {0: 11, 1: 1}, False),
        ("categories = 3", {0: 7, 1: 5}, True),
        ('type = "multi"\ncategories = ["a", "b"]', {("a",): 11, (): 1}, False),
        ('type = "multi"\ncategories = ["a", "b"]', {("a",): 6, ("a", "b"): 6}, True),
        (TEXT, {"cat": 12}, False),
        (NUMBER, {7: 12}, False),
    ],
)
def test_a_rare_unprotected_answer_is_not_placed_in_a_group(question, answers, is_split):
    page = shown(reports(question, answers, team=["x", "y"] * 6), by="team")
    assert ("groups" in page["open"], "groups" in page["stress"]) == (is_split, True)


@pytest.mark.parametrize(
    ("answers", "rows"),
    [
        ({"cat": 9, "dog": 5, "Bob did it": 1}, [("cat", 9), ("“dog” and other answers", 6)]),
        ({"cat": 9, "Bob did it": 4, "Bob": 1}, [("cat", 9), ("Other answers", 5)]),
        ({"Bob did it": 4, "Bob": 1}, [("Other answers", 5)]),
        ({"Bob did it": 2}, []),
        ({"cat": 5, "dog": 6}, [("dog", 6), ("cat", 5)]),
    ],
)
@pytest.mark.parametrize("options", [{}, {"candidates": ["dog", "cat", "Bob did it"]}])
def test_rare_texts_are_not_quoted(answers, rows, options):
    results = dn.estimate(reports(TEXT, answers), **options)
    assert sorted(counts(passed_on(results).to_dict()["questions"]["open"])) == sorted(rows)
    page = results.to_html()
    assert "Bob" not in page
    assert ("<code>deniable export</code>" in page) == any("ther answers" in row for row, _ in rows)


def test_no_figure_of_a_number_is_one_persons_answer():
    source = reports(NUMBER, {17: 6, 123: 5, 987: 1, None: 2})
    entry = shown(source)["open"]
    assert counts(entry) == [("0 to 100", 6), ("100 to 1,000", 6)]
    assert (entry["quantiles"], entry["mean"]["value"]) == ({}, pytest.approx(142))
    assert "987" not in dn.estimate(source).to_html()
    alone = reports(NUMBER, {987: 1, None: 30})
    assert "987" not in json.dumps(shown(alone)) + dn.estimate(alone).to_html()


@pytest.mark.parametrize(
    "question",
    [
        'categories = [987, 5]\nmissing = "Not asked"',
        'type = "multi"\ncategories = [987, 5]\nmissing = "Not asked"',
        'type = "number"\nlow = 0\nhigh = 1000\nmissing = 0',
    ],
)
@pytest.mark.parametrize(("asked", "is_shown"), [(4, False), (5, True)])
def test_an_unprotected_follow_up_needs_enough_people(question, asked, is_shown):
    follow_up = f"[questions.pay]\nprotect = false\nshow_if = {{ open = [1] }}\n{question}"
    survey = parse_survey(f"{SURVEY}categories = 2\n{follow_up}")
    given = [987] if "multi" in question else 987
    table = {"open": [1] * asked + [0] * 30, "pay": [given] * asked + [None] * 30}
    source = survey.randomize(table | {"stress": [True] * (asked + 30)})
    entry = shown(source)["pay"]
    assert bool(entry["estimates"] or entry.get("mean")) == is_shown
    assert ("answers are not shown" in dn.estimate(source).to_html()) != is_shown


def test_a_follow_up_is_not_split_where_few_of_a_group_were_asked():
    follow_up = 'categories = 2\nmissing = "Not asked"\nprotect = false\nshow_if = { open = [1] }'
    survey = parse_survey(f"{SURVEY}categories = 2\n[questions.pay]\n{follow_up}")
    table = {"stress": [True] * 40, "open": [1] * 10 + [0] * 30, "pay": [1] * 10 + [None] * 30}
    for in_x, is_split in ((1, False), (5, True)):
        team = ["x"] * in_x + ["y"] * (10 - in_x) + ["x", "y"] * 15
        source = replace(survey.randomize(table), kept={"team": team})
        assert ("groups" in shown(source, by="team")["pay"]) == is_split


@pytest.mark.parametrize(
    ("question", "answer"), [("categories = 2", 1), ('type = "multi"\ncategories = 2', (1,))]
)
@pytest.mark.parametrize("people", [4, 5])
def test_too_few_people_get_no_unprotected_counts(question, answer, people):
    source = reports(question, {answer: people})
    assert bool(shown(source)["open"]["estimates"]) == (people == 5)
    assert ("answers are not shown" in dn.estimate(source).to_html()) == (people == 4)


def test_a_page_of_rounds_leaves_out_a_small_latest_round():
    mechanism = dn.RandomizedResponse()
    tallies = [mechanism.aggregate(mechanism.randomize([True] * n)) for n in (20, 25, 3)]
    for round, tally in enumerate(tallies, 1):
        tally.origin = type(tally.origin)(round=str(round))
    document = passed_on(dn.estimate(*tallies, by="round")).to_dict()
    entry = document["questions"]["answer"]
    assert (document["round"], entry["n"], sizes(entry)) == ("2", 25, [("1", 20), ("2", 25)])
    assert [note for note in entry["notes"] if note.startswith("Round")] == [
        "Round 2.",
        "Rounds with fewer than 20 answers are left out: 3.",
    ]


def test_the_text_blank_is_not_an_empty_cell():
    source = reports("categories = 2", {0: 3}, team=["(blank)", None, ""])
    entry = dn.estimate(source, by="team").to_dict()["questions"]["stress"]
    assert dict(sizes(entry)) == {"(blank)": 1, "((blank))": 2}
    assert any("the empty ones are called ((blank))" in note for note in entry["notes"])


def test_labels_and_order_reach_every_output(deniable, tmp_path):
    dn.write_reports(reports(SCALE, {2: 3, 1: 2, 3: 1}), path := tmp_path / "reports.parquet")
    results = dn.estimate(path, by="open")
    questions = results.to_dict()["questions"]
    assert sizes(questions["stress"]) == [("Low", 1), ("Mid", 2), ("High", 3)]
    assert (questions["open"]["ordered"], "ordered" in questions["stress"]) == (True, False)
    rows = [*csv.reader(io.StringIO(deniable("estimate", path, "--format", "csv").out))]
    assert [row[1:3] for row in rows[:2] + rows[3:]] == [
        ["category", "label"],
        ["False", ""],
        ["3", "Low"],
        ["1", "Mid"],
        ["2", "High"],
    ]
    assert results.to_pandas()["label"].dropna().tolist() == ["Low", "Mid", "High"]
    assert "  3         Low " in repr(results)


def test_bins_form_groups_in_their_order():
    source = reports('type = "number"\nbins = [0, 9, 10, 100]', {50: 1, 9.5: 2, 0: 3})
    entry = dn.estimate(source, by="open").to_dict()["questions"]["stress"]
    assert sizes(entry) == [("0 to <9", 3), ("9 to <10", 2), ("10 to 100", 1)]
    source = reports('type = "number"\nbins = [-5, 9, 10, 100]', {50: 6, 9.5: 2, 0: 3})
    assert sizes(shown(source, by="open")["stress"]) == [("-5 to <10", 5), ("10 to 100", 6)]


@pytest.mark.parametrize(
    ("question", "answer", "fix"),
    [(NUMBER, 1, "without bins"), ('type = "multi"\ncategories = 2', (0,), "as a yes-no question")],
)
def test_ticks_and_plain_numbers_form_no_groups(question, answer, fix):
    with pytest.raises(dn.DeniableError, match=fix):
        dn.estimate(reports(question, {answer: 3}), by="open")


def test_a_geometric_mean_shows_where_a_mean_would():
    results = dn.estimate(
        reports('type = "number"\nlow = 1\nhigh = 100\nscale = "log"', {2: 5, 8: 5})
    )
    assert "Geometric mean 4 (95% interval" in repr(results)
    means = results.to_pandas().set_index("category").loc["geometric_mean"]
    assert means["value"] == pytest.approx(4)
