"""A bad body is refused with its code, and without parsing or describing all of it."""

import gc
import itertools
import json
import tracemalloc

import pytest
from collector.running import TOKEN
from collector.samples import refusal, toml

from deniable.collector import bodies, submissions
from deniable.collector.limits import MAX_BATCH

MANY = 200_000
KEYS = ",".join(f'"{place}":0' for place in range(MANY))
INVALID, MALFORMED = (422, "invalid_request"), (400, "malformed_json")


def many(item):
    return ",".join([item] * MANY)


def test_a_crowded_body_keeps_its_code_and_only_its_beginning_is_parsed(start, monkeypatch):
    collector = start(toml())
    good = json.dumps(collector.new(1)[0])
    upload = f'{{"fingerprint":"{collector.survey.fingerprint}","submissions":[%s]}}'
    foreign = json.dumps({"id": "0" * 32, "reports": dict.fromkeys("abcdefghijklmnop", "AA==")})
    cases = {
        INVALID: [
            f"{{{KEYS}}}",
            upload % f"{good[:-1]},{KEYS}}}",
            upload % f"{good[:-2]},{KEYS}}}}}",
            "{" + many('"fingerprint":"x"') + "}",
            *(upload % many(item) for item in ("0", "[]", "{}", '"\\",\\\\"', "[[[[]]]]")),
        ],
        MALFORMED: ["[" * MANY, '{"a":' * MANY, many("a,b\n"), many(good[:9]), many('"""')],
        (413, "batch_too_large"): [upload % ",".join([good] * 3 * MAX_BATCH)],
        (409, "wrong_fingerprint"): [
            '{"fingerprint":"other","submissions":[' + ",".join([foreign] * MAX_BATCH) + "]}"
        ],
    }
    sizes, parse = [], bodies.from_json
    monkeypatch.setattr(
        bodies, "from_json", lambda text, **k: (sizes.append(len(text)), parse(text, **k))[1]
    )
    for expected, contents in cases.items():
        for content in contents:
            response = collector.client.post(f"{collector.path}/reports", content=content)
            assert refusal(response) == expected, content[:200]
            assert len(response.content) < 400
            assert max(sizes) < 0.6 * len(content), content[:200]
            sizes.clear()
    assert collector.holds([])


@pytest.mark.parametrize("place", ["body", "submission", "reports"])
def test_a_thousand_wrong_keys_are_one_fault(place):
    submission = {"id": "0" * 32, "reports": {}}
    body = {"fingerprint": "", "submissions": [submission] * 2}
    wrong = {"body": body, "submission": submission, "reports": submission["reports"]}[place]
    wrong |= dict.fromkeys(map(str, range(1000)), 0)
    with pytest.raises(ValueError, match="keys are too many") as caught:
        submissions.UPLOAD.validate_python(body)
    assert caught.value.error_count() == 1


def test_an_error_is_short_and_names_an_unknown_key(start):
    collector = start(toml())
    good, huge = collector.new(1)[0], "x" * MANY
    assert "submissions.0.answer" in collector.send([good | {"answer": 1}]).text
    for response in (
        *(collector.send([good | {key: huge}]) for key in (huge, "id", "round", "reports")),
        collector.send([good | {"reports": {huge: huge}}]),
        collector.send([good | {"reports": good["reports"] | {"job": huge}}]),
        collector.post("invitations", count=huge),
        collector.get("results", interval=huge[:20_000]),
    ):
        assert response.status_code == 422
        assert len(response.content) < 400


def test_a_refused_body_is_freed_without_the_cycle_collector(start):
    collector, size = start(toml()), 2_000_000
    contents = [b"[" * size, b'["%s"]' % (b"x" * size), b"[" + b"0," * 1100 + b" " * size + b"0]"]
    contents.append(b'{"count":[' + b'"%s",' % (b"x" * 20) * (size // 23))
    headers = {"Authorization": f"Bearer {TOKEN}"}
    gc.disable()
    tracemalloc.start()
    try:
        for route, content in itertools.product(["reports", "invitations"], contents * 2):
            path = f"{collector.path}/{route}"
            assert collector.client.post(path, content=content, headers=headers).is_client_error
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < 3 * size  # An idle thread may still hold its last one.


def test_the_fullest_valid_bodies_are_not_crowded(start):
    short = "".join(f'[questions.{id}]\ntype = "yes-no"\nepsilon = 1\n' for id in "abcdefghijkl")
    collector = start(toml(questions=short))
    reports = dict.fromkeys(collector.survey.questions, "AA==")
    for extra in ({}, {"round": None, "invitation": ',[{"\\' * 10}):
        batch = [{"id": "0" * 32, "reports": reports, **extra}] * MAX_BATCH
        body = {"fingerprint": collector.survey.fingerprint, "submissions": batch}
        text = json.dumps(body, separators=(",", ":")).encode()
        assert len(submissions.parse_batch(text, collector.stored.layout).ids) == MAX_BATCH


def test_invitations_read_their_body_after_the_token_and_with_a_bound(start):
    collector = start(toml("invitations = true"))

    def post(content, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}"}
        path = f"{collector.path}/invitations"
        return collector.client.post(path, content=content, headers=headers)

    assert refusal(post("{", "wrong")) == (401, "unauthorized")
    for content in ("", "[]", f"{{{KEYS}}}", f'{{"count":[{many("[]")}]}}'):
        assert refusal(post(content)) == INVALID
    for content in ("{", "[" * MANY, "9" * MANY):
        assert refusal(post(content)) == MALFORMED
    assert len(post('\ufeff{"count": 2, "note": "ignored"}').json()["links"]) == 2
