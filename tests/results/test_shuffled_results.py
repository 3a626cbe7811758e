"""The results of a survey with a shuffler give both epsilons, for the piles that are there."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support import shuffled
from support.pages import page_of
from support.surveys import parse_survey

import deniable as dn
from deniable.device.shuffling import piles_of
from deniable.estimation.joint.pooling import Observed, Pooled
from deniable.estimation.joint.uncertainty import Cells
from deniable.render.epsilon import epsilon_text
from deniable.results.estimator import Estimator
from deniable.results.model import Results
from deniable.results.pool import Pool
from deniable.survey.shuffled import central_epsilon

STATED = {"epsilon": 4, "delta": 1e-6, "crowd": 100}
DAILY = 'rounds = "daily"\nbudget_per = "round"'


def reports(survey=None, **more):
    return (survey or shuffled.survey()).randomize(shuffled.answers(200), insecure_seed=0, **more)


def opened(*inputs, by=None):
    """Each input says how many reports of a unit opened, where not all did."""
    pool = Pool(by=by)
    for sizes in inputs:
        pool.add_survey("database", survey := shuffled.survey())
        pool.grouping("database", survey, (), False)
        piles = {name: pile[: sizes.get(name)] for name, pile in reports().by_question.items()}
        pool.add_tallies("database", {k: x.mechanism.aggregate(x or []) for k, x in piles.items()})
    findings = Estimator().findings(pool.totals())
    return Results({name: found for name, found in findings if found}, shuffled.survey())


def central(crowd):
    survey = shuffled.survey()
    return central_epsilon(piles_of(survey.units), crowd, 1e-6, survey.epsilon)


def test_every_output_gives_both_epsilons_once(deniable, folder):
    dn.write_reports(reports(), "r.parquet")
    local = f"local epsilon holds: {epsilon_text(shuffled.survey().epsilon)} "
    for flags in ((), ("--by", "team"), ("--by", "team", "--compare", "Care", "Office")):
        text = " ".join(deniable("estimate", "r.parquet", *flags).out.split())
        assert (text.count("central epsilon of 4 "), text.count(local)) == (1, 1)
        assert text.count("epsilon =") == text.count("local epsilon =")
        document = json.loads(deniable("estimate", "r.parquet", *flags, "--format", "json").out)
        assert document["shuffled"] == STATED
    csv = deniable("estimate", "r.parquet", "--format", "csv")
    assert ",epsilon,shuffled_epsilon,shuffled_delta,shuffled_crowd," in csv.out
    assert csv.err.count(local) == 1


def test_an_estimate_that_travels_alone_gives_them_too():
    results = dn.estimate(reports())
    for estimate in (results["ill"], results["team", "bullied"].by("team")["Care"]):
        assert "central epsilon of 4 " in " ".join(repr(estimate).split())
    ax = results["ill"].plot()
    assert "local epsilon = " in ax.get_title("left")
    assert "central epsilon of 4 " in " ".join(" ".join(x.get_text() for x in ax.texts).split())


@pytest.mark.parametrize("language", ["en", "de", "es", "fr", "ja"])
def test_the_page_gives_both_in_its_own_language(language):
    html = opened({"ill": 40}).to_html(language)
    mark = "." if language in ("en", "ja") else ","
    privacy = html[html.index('id="privacy"') :]
    for epsilon in (central(40), shuffled.survey().epsilon):
        assert epsilon_text(epsilon).replace(".", mark) in privacy
    assert ("curator" in html, "smallest pile" in html) == (language == "en",) * 2


def test_the_smallest_pile_sets_the_crowd_and_an_empty_one_does_not():
    results = opened({"ill": 40, "left": 0, "bullied+team": 70}, by="team")
    document = results.to_dict()
    assert document["shuffled"] == {"epsilon": central(40), "delta": 1e-6, "crowd": 40}
    assert central(40) > 4
    sizes = {name: entry["n"] for name, entry in document["questions"].items()}
    assert sizes == {"team": 70, "bullied": 70, "ill": 40, "hours": 200}
    assert repr(results).startswith("WARNING: The smallest pile of mixed reports has only 40")
    assert "only 40" in page_of(results).one(".warning").text
    assert "only 40" in results.compare("Care", "Office").to_dict()["warnings"][0]
    assert opened({"bullied+team": 0}).to_dict()["shuffled"] == STATED


def test_two_small_piles_do_not_make_a_crowd():
    assert opened({"ill": 60}, {"ill": 70}).to_dict()["shuffled"]["crowd"] == 60


def test_editions_give_their_weakest_promise_and_none_if_one_was_not_mixed():
    second = reports(shuffled.survey("edition = 2", 5))
    assert dn.estimate(reports(), second).to_dict()["shuffled"] == STATED | {"epsilon": 5}
    local = reports(replace(shuffled.survey(), shuffler=None))
    results = dn.estimate(local, second)
    assert "shuffled" not in results.to_dict()
    assert "central" not in results.to_html()
    assert dn.estimate(local, second, edition=2).to_dict()["shuffled"]["epsilon"] == 5


@pytest.mark.parametrize("first", ["epsilon = 6", "[shuffler]\nepsilon = 3\ncrowd = 50"])
def test_a_page_states_the_epsilon_of_the_edition_that_cost_most(first):
    old, new = (
        parse_survey(f'id = "s"\n{top}\n[questions.a]\ntype = "yes-no"')
        for top in (first, "edition = 2\nepsilon = 1")
    )
    both = [survey.randomize({"a": [True] * 50}) for survey in (old, new)]
    whole = "Over all protected questions: At epsilon"
    assert f"{whole} {epsilon_text(old.epsilon)}," in dn.estimate(*both).to_html()
    assert f"{whole} 1," in dn.estimate(*both, edition=2).to_html()


@pytest.mark.parametrize("by", ["ill", "zip"])
def test_comparing_groups_takes_tables(by):
    with pytest.raises(ValueError, match=r"comparing groups takes tables.*'team', 'bullied'"):
        dn.estimate(reports(), by=by)


def test_a_cross_tab_of_two_piles_is_not_among_the_results():
    with pytest.raises(KeyError, match="`tables`"):
        dn.estimate(reports())["ill", "left"]


def test_rounds_can_be_compared():
    days = [reports(shuffled.survey(DAILY), round=f"2026-01-0{day}") for day in (1, 2)]
    results = dn.estimate(*days, by="round")
    assert results.compare("2026-01-01", "2026-01-02").to_dict()["shuffled"] == STATED
    assert "for one round" in results.to_html()


def test_a_table_that_lost_reports_has_the_sampling_error_of_those_that_opened():
    """A precise table of 100 of the people is pooled with a noisy one of all 1,000."""
    rng, laws = np.random.default_rng(0), {"b": (4, 6, 100), "c": (20, 1, 1000)}
    specs = {name: dn.RandomizedResponse(k, epsilon=x).spec for name, (k, x, _) in laws.items()}
    shares, errors = [], []
    for _ in range(300):
        a, tables = rng.integers(2, size=1000), []
        for name, (k, _, n) in laws.items():
            cells, law = a[:n] * (k // 2) + rng.integers(k // 2, size=n), specs[name]
            sent = np.where(rng.random(n) < float(law.p - law.q), cells, rng.integers(k, size=n))
            tables.append(Observed.of({"a": 2, name: k // 2}, law, np.bincount(sent, None, k), n))
        found = Cells(Pooled(tables, same_people=True), ("a",))
        shares.append(found.shares[0])
        errors.append(found.errors[0])
    assert np.mean(errors) == pytest.approx(np.std(shares), rel=0.1)
