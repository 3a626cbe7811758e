"""Asking whether an invitation works, before anything is answered."""

from collector.samples import refusal, toml

ROUNDS = 'id = "work"\ninvitations = true\nrounds = "manual"\n'
ROUNDS += '[questions.sales]\ntype = "yes-no"\nepsilon = 1\npermanent_epsilon = 2\n'


def check(collector, **body):
    return collector.client.post(f"{collector.path}/invitations/check", json=body)


def test_the_check_agrees_with_a_submission_and_uses_nothing_up(start):
    collector = start(ROUNDS)
    (code,) = collector.invite(1)
    assert refusal(check(collector, invitation="made-up")) == (403, "unknown_invitation")
    assert check(collector, invitation=code).json() == {"usable": True}
    assert collector.send(collector.new(1, invitation=code)).status_code == 200
    assert refusal(check(collector, invitation=code)) == (403, "invitation_used")
    collector.post("rounds")
    assert check(collector, invitation=code).status_code == 200
    assert refusal(check(collector, invitation=code, round="1")) == (403, "invitation_used")
    assert refusal(check(collector, invitation=code, round="3")) == (404, "unknown_round")


def test_the_check_refuses_a_bad_body_and_counts_toward_the_rate_limit(start):
    collector = start(toml(), rate_limit=4)
    assert check(collector, invitation="not needed here").status_code == 200
    for body in ({}, {"invitation": 7}, {"invitation": "a" * 201}):
        assert refusal(check(collector, **body)) == (422, "invalid_request")
    assert refusal(check(collector, invitation="a")) == (429, "rate_limited")
