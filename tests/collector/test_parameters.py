"""A query parameter that a route does not know gets a note, and changes nothing else."""

import json

from collector.samples import refusal, toml

import deniable as dn


def test_json_gains_a_note_with_a_suggestion_and_nothing_else(start):
    collector = start(toml())
    collector.send(collector.new(30))
    noted = collector.get("results", confidance=0.5, limit=3)
    assert int(noted.headers["Content-Length"]) == len(noted.content)
    notes = ["The parameter 'confidance' was ignored. Did you mean 'confidence'?"]
    plain = collector.get("results", limit=3).json()
    assert "notes" not in plain
    assert noted.json() == {"notes": notes, **plain}


def test_other_bodies_get_a_header_that_is_escaped_and_bounded(start):
    collector = start(toml())
    collector.send(collector.new(30))
    odd = {f'{place}\r\nX: 南\x7f"<b>{"x" * 300}': "secret" for place in range(9)}
    sheet = collector.get("results", format="csv", **odd)
    assert sheet.content == collector.get("results", format="csv").content
    header = sheet.headers["Deniable-Notes"]
    assert header.isascii()
    assert header.isprintable()
    assert len(header) < 1500
    assert "secret" not in header
    assert ["南" in note for note in json.loads(header)] == [True] * 5
    export = collector.get("export", rund="1")
    assert "Did you mean 'round'?" in export.headers["Deniable-Notes"]
    assert export.content.startswith(b"PAR1")


def test_an_upload_is_stored_and_a_refusal_is_noted_too(start):
    collector = start(toml())
    body = {"fingerprint": collector.survey.fingerprint, "submissions": collector.new(2)}
    assert collector.client.post(f"{collector.path}/reports?dry_run", json=body).json() == {
        "notes": ["The parameter 'dry_run' was ignored. This route takes none."],
        "accepted": 2,
        "duplicates": 0,
    }
    refused = collector.client.get(f"{collector.path}/results?token=secret")
    assert refusal(refused) == (401, "unauthorized")
    assert "'token' was ignored" in refused.text
    assert "secret" not in refused.text
    assert refusal(collector.client.get("/nowhere?a=%ff")) == (404, "not_found")


def test_a_noted_survey_still_opens_and_a_page_keeps_its_own_query(start):
    collector = start(toml())
    document = collector.client.get(f"{collector.path}?nocache=%ff").json()
    assert document["notes"]
    assert dn.Survey.from_document(document).fingerprint == collector.survey.fingerprint
    assert "Deniable-Notes" not in collector.client.get("/s/work?shared=1").headers
