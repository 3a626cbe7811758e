"""`audit` and `describe` of a survey with joint tables."""

import json

import pytest
from support import joint

import deniable as dn
from deniable.auditing.audit import Auditor
from deniable.device.laws.subset import Subset

TABLES = [["job", "sex"], ["job", "smokes"]]


def test_tables_that_are_alike_share_an_audit_and_a_row(monkeypatch):
    audited, real = [], Auditor.mechanism
    monkeypatch.setattr(Auditor, "mechanism", lambda *call: audited.append(call) or real(*call))
    survey = joint.survey(TABLES, epsilon=3, more=joint.SITE)
    result = dn.audit(survey, trials=1000, insecure_seed=1)
    assert result.passed
    assert len(audited) == 2
    found = result.to_dict()
    assert (list(found["questions"]), found["unprotected"]) == (["age"], ["site"])
    assert [(t["questions"], t["cells"]) for t in found["tables"].values()] == [
        (members, 8) for members in TABLES
    ]
    assert found["members"] == pytest.approx({"sex": 1, "job": 2, "smokes": 1})
    assert "job+sex and 1 more, 8 cells" in str(result)
    assert len(result.as_rows()) == 7


def test_tables_of_different_sizes_share_the_trials():
    result = dn.audit(joint.survey([["sex", "smokes"], ["job", "sex"]]), trials=2000)
    assert [table.trials for table in result.tables.values()] == [1000, 1000]
    assert result.questions["age"].trials == 2000
    assert "share one audit, of 1,000 trials" in str(result)


def test_a_table_that_leaks_fails_the_survey(monkeypatch):
    monkeypatch.setattr(Subset, "draw", lambda law, code, _: 0b11 if code else 0b1100)
    result = dn.audit(joint.survey(TABLES, epsilon=3), trials=1000, insecure_seed=1)
    assert result.questions["age"].passed
    assert not result.passed
    assert "VIOLATION" in str(result)


@pytest.mark.parametrize(("ask", "table", "job"), [("all", 1, 2), ("one", 3, 3)])
def test_describe_gives_each_table_and_each_answers_cost(deniable, tmp_path, ask, table, job):
    (path := tmp_path / "survey.toml").write_text(joint.text(TABLES, ask, 3, joint.SITE))
    found = json.loads(deniable("describe", path, "--format", "json").out)
    costs = {name: entry["epsilon"] for name, entry in found["questions"].items()}
    assert costs == pytest.approx(dict.fromkeys(costs, table) | {"job": job, "site": None})
    entry = found["tables"]["job+sex"]
    assert (entry["questions"], entry["cells"]) == (["job", "sex"], 8)
    assert entry["epsilon"] == dn.from_dict(entry["description"]).epsilon == pytest.approx(table)
    text = " ".join(deniable("describe", path).out.split())
    assert f"Tables of 8 cells: job+sex, job+smokes - Epsilon {table}, by" in text
    assert "only in 2 tables, with the answers to 'sex', 'smokes'." in text
