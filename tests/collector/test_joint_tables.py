"""A survey with tables, from intake to results and export."""

import io

import pandas as pd
import pytest
from collector.postgres import either_database
from collector.samples import as_submissions, refusal
from support import joint

import deniable as dn
from deniable.collector import export, tallies

TABLES = [["job", "sex"], ["age", "smokes"]]


def sent(collector, people):
    reports = collector.survey.randomize(joint.answers(people), insecure_seed=0)
    collector.send(as_submissions(reports)).raise_for_status()
    return reports


def shares(entry):
    return [row["share"] for row in entry["estimates"]]


@either_database
@pytest.mark.parametrize(("ask", "more"), [("one", ""), ("one", joint.SITE), ("all", "")])
def test_tables_are_counted_kept_and_exported(start, location, tmp_path, ask, more):
    text = joint.text(TABLES, ask, more=more)
    collector = start(text)
    expected = dn.estimate(sent(collector, 200))["job", "sex"].shares.tolist()
    assert collector.get("progress").json()["respondents"] == 200
    tallies.fold(collector.database, collector.stored)
    again = start(text)
    results = again.get("results").json()
    assert results["respondents"] == 200
    assert shares(results["tables"]["job+sex"]) == expected
    (path := tmp_path / "export.parquet").write_bytes(again.get("export").content)
    for source in (path, location):
        assert dn.estimate(source)["job", "sex"].shares.tolist() == expected


@either_database
def test_a_submission_must_have_one_table_and_the_unprotected_answers(start):
    collector = start(joint.text(TABLES, "one", more=joint.SITE))
    (good,) = as_submissions(collector.survey.randomize(joint.answers(1), insecure_seed=0))
    site, one = {"site": good["reports"]["site"]}, "AA=="
    for reports in (
        site,
        site | {"sex": one},
        site | {"job+sex": one, "age+smokes": one},
        site | {"job+sex": "/w=="},
        {"job+sex": one},
    ):
        assert collector.send([good | {"reports": reports}]).is_client_error
    assert collector.get("progress").json()["respondents"] == 0
    assert collector.send([good | {"reports": site | {"job+sex": one}}]).is_success


def test_a_restart_that_puts_questions_in_a_table_is_refused_as_a_change(start):
    questions = '[questions.a]\ntype = "yes-no"\n[questions.b]\ntype = "yes-no"\n'
    start(f'id = "joint"\n{questions}')
    with pytest.raises(dn.DeniableError, match="stored with other questions"):
        start(f'id = "joint"\nepsilon = 2\ntables = "pairs"\n{questions}')


def test_a_members_groups_come_from_the_tallies(start, monkeypatch):
    collector = start(joint.text(TABLES, "one", more=joint.SITE))
    women = dn.estimate(sent(collector, 400))["sex", "job"].by("sex")["Female"]
    by_site = collector.get("results", by="site").json()
    assert (by_site["respondents"], len(by_site["tables"]["job+sex"]["groups"])) == (400, 2)
    assert "Only" in collector.get("results", by="site", format="html").text
    monkeypatch.delattr(export, "submissions_of")
    results = collector.get("results", by="sex").json()
    assert results["groupings"] == ["sex", "job", "smokes", "age", "site"]
    assert shares(results["questions"]["job"]["groups"]["Female"]) == women.shares.tolist()
    rows = pd.read_csv(io.BytesIO(collector.get("results", by="sex", format="csv").content))
    assert rows[rows.group == "Female"].share.tolist() == pytest.approx(women.shares)
    assert (rows.question == "job+sex").sum() == 8
    assert "size not counted" in collector.get("results", by="sex", format="html").text


def test_the_minimum_applies_to_each_table(start):
    collector = start(joint.text())
    sent(collector, 10)
    assert refusal(collector.get("results", by="sex", format="html"))[1] == "withheld"
    sent(collector, 60)
    results = collector.get("results", by="sex").json()
    assert "tables" not in results
    assert len(results["questions"]) == 4
    assert not any("groups" in entry for entry in results["questions"].values())
    assert "approximate" in collector.get("results", format="html").text
