"""With a shuffler, `randomize` mixes, and nothing afterwards takes a row for a person."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare
from support import shuffled

import deniable as dn
from deniable import cluster
from deniable.bulk.randomness import RandomSource
from deniable.device.shuffling import Shuffler
from deniable.reports import randomizing
from deniable.survey.mixing import mixed_blocks
from deniable.survey.responses import prepare_table, randomize_prepared

ROWS = 1000
NUMBERS = dn.RandomizedResponse(200, epsilon=1)


@pytest.fixture(autouse=True)
def files(folder):
    Path("survey.toml").write_text(shuffled.toml())
    pd.DataFrame(shuffled.answers(ROWS) | {"zip": range(ROWS)}).to_csv("answers.csv", index=False)


@pytest.fixture
def reports():
    made = shuffled.survey().randomize(shuffled.answers(ROWS), insecure_seed=1)
    dn.write_reports(made, "mixed.parquet")
    return made


def links(reports):
    """How well a report tells its row's other report, and its row's position."""
    ill, left = (reports[name].decode().astype(float) for name in ("ill", "left"))
    return np.abs(np.corrcoef([ill, left, np.arange(len(ill))])[0, 1:])


def numbered(sizes, block, source, crowd=2):
    """Each row's report is its number, in both of two piles."""
    parts = np.split(np.arange(sum(sizes), dtype=np.uint8), np.cumsum(sizes)[:-1])
    batches = (dict.fromkeys("ab", dn.Reports.from_bytes(NUMBERS, part)) for part in parts)
    blocks = mixed_blocks(batches, Shuffler(1, 1e-6, crowd), block, source)
    return [[tuple(pile.data.ravel().tolist()) for pile in piles.values()] for piles in blocks]


def test_every_pair_of_orders_is_equally_likely():
    source = RandomSource(0)
    seen = Counter(tuple(*numbered([2, 1], 3, source)) for _ in range(720))
    assert len(seen) == 36
    assert chisquare(list(seen.values())).pvalue > 0.01


@pytest.mark.parametrize("sizes", [[59], [1] * 59, [19, 2, 38], [40, 19]])
def test_no_block_is_below_the_crowd_however_the_rows_arrive(sizes):
    blocks = numbered(sizes, 20, RandomSource(), crowd=20)
    assert [[sorted(pile) for pile in piles] for piles in blocks] == [
        [list(range(20))] * 2,
        [list(range(20, 59))] * 2,
    ]


def test_mixing_keeps_the_counts_and_breaks_every_link(reports):
    survey = shuffled.survey()
    prepared = prepare_table(survey, shuffled.answers(ROWS))
    unmixed = randomize_prepared(survey, prepared, RandomSource(1))
    assert links(unmixed).min() > 0.4
    assert links(reports).max() < 0.1
    assert dn.estimate(reports).to_dict() == dn.estimate(unmixed).to_dict()
    assert "not a person" in reports.to_pandas().attrs["notes"][0]


def test_the_command_mixes_and_gives_both_epsilons(randomize):
    said = randomize().err
    assert links(dn.read_reports("reports.parquet")).max() < 0.2  # Six standard errors.
    for words in ("not a person", "central epsilon of 4 ", "local epsilon holds"):
        assert words in said
    assert "sorted" not in said


def test_a_sorted_table_is_warned_of_if_its_blocks_keep_their_order(randomize, monkeypatch):
    monkeypatch.setattr(randomizing, "group_rows", lambda survey: 30)
    assert "sorted" in randomize().err
    assert dn.estimate("reports.parquet")["ill"].n == ROWS


def test_a_cluster_mixes_across_partitions_that_are_each_below_the_crowd():
    import dask.dataframe as dd

    frame = dd.from_pandas(pd.DataFrame(shuffled.answers(300)), npartitions=4)
    assert cluster.randomize(frame, shuffled.survey(), "out.parquet", insecure_seed=1) == 300
    assert links(dn.read_reports("out.parquet")).max() < 0.2
    with pytest.raises(ValueError, match="75 rows"):
        cluster.randomize(frame.partitions[0], shuffled.survey(), "few.parquet")


@pytest.mark.parametrize(
    ("flags", "rows", "why"),
    [
        ((), 99, "99 rows.*crowd of 100"),
        (("--keep", "zip"), 100, "'zip' cannot be kept.*`tables`"),
        (("--memory", "m.db", "--respondent", "zip"), 100, "Leave out the memory"),
    ],
)
def test_what_would_break_the_promise_writes_nothing(randomize, flags, rows, why):
    pd.read_csv("answers.csv")[:rows].to_csv("answers.csv", index=False)
    outcome = randomize(*flags)
    assert outcome.status
    assert re.search(why, outcome.err)
    assert sorted(path.name for path in Path().iterdir()) == ["answers.csv", "survey.toml"]


def test_the_function_refuses_the_same():
    with pytest.raises(ValueError, match="crowd of 100"):
        shuffled.survey().randomize(shuffled.answers(99))
    with pytest.raises(ValueError, match="the respondents"):
        shuffled.survey().randomize(shuffled.answers(100), respondents=range(100))


def test_an_export_says_that_rows_are_not_people_and_cannot_come_back(deniable, reports):
    assert "not a person" in deniable("export", "mixed.parquet", "-o", "x.csv").err
    codebook = " ".join(Path("x.csv.codebook.txt").read_text().split())
    assert "WARNING: A row is not a person" in codebook
    assert "central epsilon of 4 " in codebook
    assert "one to a row" not in codebook
    back = deniable("import", "x.csv", "--survey", "survey.toml", "-o", "back.parquet")
    assert back.status
    assert "imported rows are linked" in back.err
    assert not Path("back.parquet").exists()


def test_a_part_of_a_pile_has_no_central_epsilon(reports):
    part = reports["ill"][:10]
    dn.write_reports(part, "part.parquet")
    for source in (part, "part.parquet"):
        assert "shuffled" not in dn.estimate(source).to_dict()
    with pytest.raises(ValueError, match="whether it was mixed"):
        dn.estimate("mixed.parquet", part)


@pytest.mark.parametrize(
    "analysis",
    [
        lambda data: dn.analysis.crosstab(data, "ill", "left"),
        lambda data: dn.analysis.correlation(data, "ill", "hours"),
        lambda data: dn.analysis.logit("ill ~ true(left)", data),
        lambda data: dn.analysis.logit("ill ~ hours", data),
        lambda data: dn.analysis.mean(data, "hours", by="ill"),
        lambda data: dn.analysis.prevalence(data, "ill", by=np.arange(ROWS) % 2),
        lambda data: dn.analysis.prevalence(data, "ill", weights=np.ones(ROWS)),
        lambda data: dn.analysis.prevalence(data, "ill", clusters=np.arange(ROWS) % 9),
    ],
)
def test_a_cross_tab_of_two_piles_is_refused_and_so_is_any_other_link(reports, analysis):
    with pytest.raises(ValueError, match=r"a row is not a person.*`tables`"):
        analysis(reports)


@pytest.mark.parametrize(
    "flags",
    [
        ("--answer", "ill", "--by", "left"),
        ("--answer", "ill", "--correlate", "left"),
        ("--answer", "ill", "--weights", "hours"),
        ("--answer", "team", "--by", "ill"),
        ("--answer", "ill", "--arm", "left", "--design", "a=direct"),
        ("--formula", "ill ~ true(left)"),
    ],
)
def test_the_command_refuses_a_cross_tab_of_two_piles(deniable, reports, flags):
    outcome = deniable("analyze", "mixed.parquet", *flags)
    assert outcome.status
    assert not outcome.out
    assert "`tables`" in outcome.err


def test_one_question_can_still_be_analysed(deniable, reports):
    expected = dn.estimate(reports)
    assert dn.analysis.prevalence(reports, "ill")[True] == expected["ill"][True]
    assert 25 < dn.analysis.mean(reports, "hours").value < 35
    for name in ("ill", "hours"):
        run = ("analyze", "mixed.parquet", "--answer", name)
        assert "central epsilon" in " ".join(deniable(*run).out.split())
        assert '"crowd": 100' in deniable(*run, "--format", "json").out
