"""Tables by an unprotected question, where each person sends only one of them."""

import numpy as np
from support import joint
from support.pages import page_of

import deniable as dn
from deniable.results.model import passed_on

TEAM = '[questions.team]\ncategories = ["A", "B", "C", "Board"]\nprotect = false\n'


def by_team(sizes):
    answers = joint.answers(sum(sizes)) | {"team": np.repeat(["A", "B", "C", "Board"], sizes)}
    return dn.estimate(joint.survey(more=TEAM).randomize(answers, insecure_seed=0), by="team")


def shown(results):
    document = passed_on(results).to_dict()
    teams = document["questions"].pop("team")["estimates"]
    entries = [*document["questions"].values(), *document["tables"].values()]
    groups = [{key: group["n"] for key, group in x.get("groups", {}).items()} for x in entries]
    return {row["category"]: round(row["count"]) for row in teams}, groups


def test_a_small_group_has_one_partner_in_every_table_and_the_question_keeps_everyone():
    results = by_team([600, 301, 300, 2])
    teams, groups = shown(results)
    assert teams == {"A": 600, "B": 301, "C and smaller groups": 302}
    assert all(list(own) == list(teams) for own in groups)
    page = page_of(results)
    assert "Board" not in page.text
    assert [label.text for label in page.one(".views").all("label")[3:]] == [
        f"Only “{name}”" for name in teams
    ]


def test_a_group_that_is_small_only_within_a_table_is_merged_there():
    teams, groups = shown(by_team([600, 500, 400, 40]))
    assert teams == {"A": 600, "B": 500, "C": 400, "Board": 40}
    assert all(len(own) > 1 and min(own.values()) >= 20 for own in groups)


def test_a_group_that_is_merged_twice_is_named_once():
    teams, groups = shown(by_team([900, 200, 40, 2]))
    assert teams == {"A": 900, "B": 200, "C and smaller groups": 42}
    assert all(min(own.values()) >= 20 for own in groups)
    assert all(name.count("smaller") < 2 for own in groups for name in own)
