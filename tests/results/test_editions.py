"""Results over several editions of one survey."""

import json
from pathlib import Path

import numpy as np
import pytest

import deniable as dn
from deniable.estimation.mixing import mixed
from deniable.render.catalogue import languages, say

SHELL = '[questions.shell]\ncategories = ["bash", "zsh", "fish"]\nepsilon = {}\n'
TEAM = '[questions.team]\ncategories = ["a", "b"]\nprotect = false\n'
CI = '[questions.ci]\ntext = "On a server?"\ntype = "yes-no"\nepsilon = 2\n'
SIZE = '[questions.size]\ntype = "number"\nlow = 0\nhigh = 100\nepsilon = {}\nmissing = "None"\n'
WORD = '[questions.word]\ntype = "text"\nmax_length = 3\nepsilon = {}\n'
TABLE = (
    'epsilon = {}\ntables = [["ci", "shell"]]\n[questions.ci]\ntype = "yes-no"\n'
    '[questions.shell]\ncategories = ["bash", "zsh", "fish"]\n'
)
WEEKLY = 'rounds = "weekly"\nbudget_per = "round"\n'


@pytest.fixture
def sent(tmp_path, monkeypatch):
    """A report file of n devices, whose answers repeat the given ones."""
    monkeypatch.chdir(tmp_path)

    def write(edition, text, n, round=None, id="tool", **answers):
        Path("survey.toml").write_text(f'id = "{id}"\nedition = {edition}\n{text}')
        table = {name: (given * n)[:n] for name, given in answers.items()}
        seed = len(list(tmp_path.iterdir()))
        reports = dn.Survey.load("survey.toml").randomize(table, round=round, insecure_seed=seed)
        dn.write_reports(reports, path := f"{seed}.parquet")
        return path

    return write


def entry(results, name):
    return results.to_dict()["questions"][name]


def test_equal_mechanisms_add_exactly_and_every_question_shows(sent):
    old = sent(1, SHELL.format(2) + CI, 300, shell=["bash"], ci=[True])
    new = sent(2, SHELL.format(2) + TEAM, 100, shell=["zsh"], team=["a"])
    results = dn.estimate(old, new)
    tallies = [dn.read_reports(path).by_question["shell"] for path in (old, new)]
    exact = sum(x.mechanism.aggregate(x) for x in tallies).estimate()
    assert entry(results, "shell")["estimates"] == exact.to_dict()["estimates"]
    assert "approximate" not in entry(results, "shell")
    editions = {name: entry(results, name)["editions"] for name in results}
    assert editions == {"shell": [1, 2], "team": [2], "ci": [1]}
    assert "On a server?" in results.to_html()


def test_editions_weigh_by_their_people_not_their_precision(sent, deniable):
    files = (
        sent(1, SHELL.format(1), 9000, shell=["bash"]),
        sent(2, SHELL.format(8), 1000, shell=["zsh"]),
    )
    results = dn.estimate(*files)
    assert results["shell"]["zsh"].low < 0.1 < results["shell"]["zsh"].high < 0.15
    assert results["shell"].epsilon == pytest.approx(8, abs=0.01)
    assert "approximate 95% interval" in repr(results)
    for method in ("auto", "projection"):
        assert dn.estimate(*files, consistent=method)["shell"].shares.min() >= 0
    one = json.loads(deniable("estimate", *files, "--edition", 2, "--format", "json").out)
    assert (one["questions"]["shell"]["n"], one["questions"]["shell"]["editions"]) == (1000, [2])
    with pytest.raises(ValueError, match=r"no reports of edition 3\. Choose from 1, 2"):
        dn.estimate(*files, edition=3)


def test_a_question_that_fewer_are_asked_still_stands_for_all_their_devices(sent):
    asked = SHELL.format(4) + SIZE.format(4)
    old = sent(1, asked, 2000, shell=["bash"], size=[20])
    new = sent(2, 'ask = "one"\n' + asked + CI, 2000, shell=["zsh"], size=[80], ci=[True])
    results = dn.estimate(old, new)
    assert results["shell"]["zsh"].share == pytest.approx(0.5, abs=0.04)
    assert results["size"].mean == pytest.approx(50, abs=3)


@pytest.mark.parametrize(
    ("sizes", "epsilons", "shares"),
    [
        ((5, 8), (1, 4), (0.02, 0.02)),
        ((400, 10), (6, 0.5), (0.005, 0.005)),
        ((30, 300), (5, 2), (0.9, 0.01)),
    ],
)
def test_a_pooled_interval_covers_small_sets_and_rare_shares(sizes, epsilons, shares):
    rng, truth = np.random.default_rng(1), np.average(shares, weights=sizes)
    mechanisms = [dn.RandomizedResponse(epsilon=epsilon) for epsilon in epsilons]

    def part(mechanism, n, share):
        yes = int(rng.binomial(n, float(mechanism.q + (mechanism.p - mechanism.q) * share)))
        return dn.Tally(mechanism, n=n, counts=[n - yes, yes]).estimate()

    rows = [mixed(list(map(part, mechanisms, sizes, shares)))[True] for _ in range(400)]
    assert np.mean([row.low <= truth <= row.high for row in rows]) >= 0.94
    spread = np.std([row.share for row in rows])
    assert np.mean([row.high - row.low for row in rows]) < 6 * spread


def test_a_mean_is_about_those_who_answered(sent):
    old = sent(1, SIZE.format(3), 4000, size=[20, None, None, None])
    results = dn.estimate(old, sent(2, SIZE.format(5), 1000, size=[80]))
    size = results["size"]
    assert 40 < size.low < 50 < size.high < 60
    assert size.missing.low < 0.6 < size.missing.high
    low, high = size.quantile_interval(0.9)
    assert low < 80 <= high
    assert "Mean" in repr(results)
    assert "Editions 1, 2 are pooled" in results.to_html()


def test_what_cannot_be_pooled_shows_the_newest_and_says_who_is_left_out(sent):
    old = sent(1, SHELL.format(2) + WORD.format(4), 50, shell=["bash"], word=["abc"])
    changed = SHELL.format(2).replace("fish", "nu") + WORD.format(6)
    results = dn.estimate(old, sent(2, changed, 30, shell=["nu"], word=["xyz"]))
    for name in ("shell", "word"):
        assert (results[name].n, entry(results, name)["editions"]) == (30, [2])
        assert any("edition 1 (50 reports)" in note for note in entry(results, name)["notes"])
    assert "Ausgabe 1 (50 Meldungen)" in results.to_html("de")


def test_a_tables_questions_pool_and_the_table_only_where_it_is_the_same(sent):
    answers = {"ci": [True, False], "shell": ["bash", "zsh"]}
    files = [sent(n, TABLE.format(e), 500, **answers) for n, e in [(1, 3), (2, 4), (3, 4)]]
    results = dn.estimate(*files, by="ci")
    shell, table = entry(results, "shell"), results.to_dict()["tables"]["ci+shell"]
    assert (shell["n"], shell["editions"]) == (1500, [1, 2, 3])
    assert (table["n"], table["editions"]) == (1000, [2, 3])
    assert [group["editions"] for group in shell["groups"].values()] == [[2, 3]] * 2
    assert "edition 1 (500 reports)" in results.to_html()
    retired = dn.estimate(files[0], sent(4, TEAM, 50, team=["a"]))
    assert retired["ci", "shell"].n == 500
    assert "fish" in retired.to_html()


def test_groups_pool_the_editions_that_have_them(sent):
    files = [
        sent(1, SHELL.format(2) + CI, 70, shell=["bash"], ci=[True]),
        sent(2, SHELL.format(2) + TEAM, 100, shell=["zsh"], team=["a", "b"]),
        sent(3, SHELL.format(3) + TEAM, 40, shell=["zsh"], team=["b"]),
    ]
    results = dn.estimate(*files, by="team")
    groups = entry(results, "shell")["groups"]
    found = {name: (group["n"], group["editions"]) for name, group in groups.items()}
    assert found == {"a": (50, [2]), "b": (90, [2, 3])}
    assert results["shell"].n == 140  # Or the whole less its groups would be a group too.
    assert any("cannot be split by team" in note for note in entry(results, "ci")["notes"])
    assert "edition 1 (70 reports)" in results.to_html()
    with pytest.raises(ValueError, match="can form groups"):
        dn.estimate(*files, by="team", edition=1)


def test_rounds_pool_their_own_editions(sent):
    old, new = WEEKLY + SHELL.format(2) + CI, WEEKLY + SHELL.format(3)
    files = [
        sent(1, old, 60, "2027-W01", shell=["bash"], ci=[True]),
        sent(1, old, 30, "2027-W02", shell=["bash"], ci=[True]),
        sent(2, new, 40, "2027-W02", shell=["bash"]),
        sent(2, new, 50, "2027-W03", shell=["bash"]),
    ]
    results = dn.estimate(*files, by="round")
    groups = entry(results, "shell")["groups"].values()
    assert [(x["n"], x["editions"]) for x in groups] == [(60, [1]), (70, [1, 2]), (50, [2])]
    assert [x for x in entry(results, "ci")["notes"] if "Round" in x] == ["Round 2027-W02."]
    assert "On a server?" in results.to_html()
    assert dn.estimate(*files, round="2027-W02")["shell"].n == 70


def test_other_surveys_and_copies_are_still_refused(sent):
    first = sent(2, SHELL.format(2), 5, shell=["bash"])
    for other in (
        sent(2, SHELL.format(3), 5, shell=["bash"]),
        sent(3, SHELL.format(2), 5, id="else", shell=["bash"]),
    ):
        with pytest.raises(ValueError, match="belong to different surveys"):
            dn.estimate(first, other)
    newer, reports = sent(3, SHELL.format(2), 5, shell=["bash"]), dn.read_reports(first)
    with pytest.raises(ValueError, match="count twice"):
        dn.estimate(first, newer, reports.by_question["shell"])


def test_falling_numbers_are_said_once_in_every_output(sent, deniable):
    sizes = [400, 400, 150, 100, 60, 30]
    files = [
        sent(1, WEEKLY + SHELL.format(2) + CI, n, f"2027-W0{week}", shell=["bash"], ci=[True])
        for week, n in enumerate(sizes, 1)
    ]
    results, figures = dn.estimate(*files, by="round"), {"before": 400, "now": 150, "rounds": 4}
    warning = say("editions.falling_away", **figures)
    assert warning in entry(results, "ci")["notes"]
    assert repr(results).startswith("WARNING: Far fewer")
    assert results._repr_html_().count(warning) == 1
    assert set(results.to_pandas()["warning"]) == {warning}
    assert warning in deniable("estimate", *files, "--by", "round", "--format", "csv").err
    assert results.compare("2027-W01", "2027-W06").to_dict()["warnings"] == [warning]
    told = {say("editions.falling_away", tag, **figures): tag for tag in languages()}
    assert [results.to_html(tag).count(text) for text, tag in told.items()] == [1] * 5
    assert "Far fewer" not in repr(dn.estimate(*files[:5], by="round"))
