"""A real `deniable serve` and a real `deniable shuffle`, on free loopback ports.

with both(tmp_path, SURVEY_TEXT) as (collector, shuffler):
    links = invite(shuffler, "work", 50)
    shuffler.curator.post("/v1/surveys/work/close")  # Here `curator` has the operator's token.
"""

import tomllib
from contextlib import contextmanager
from pathlib import Path

from collector.running import running, serving

OPERATOR_TOKEN = "the-token-of-the-operator"


def shuffling(folder, link, **settings):
    """Using a folder again restarts on the same database."""
    (own := Path(folder, "shuffler")).mkdir(exist_ok=True)
    return serving(own, ["shuffle", link], **{"token": OPERATOR_TOKEN} | settings)


@contextmanager
def both(folder, *surveys, options=()):
    """The surveys are editions of one, each a Path or TOML text. `options` are the shuffler's."""
    first = surveys[0].read_text("utf-8") if isinstance(surveys[0], Path) else surveys[0]
    with running(folder, *surveys) as collector:
        link = collector.link(tomllib.loads(first)["id"])
        with shuffling(folder, link, options=options) as shuffler:
            yield collector, shuffler


def invite(shuffler, survey_id, count):
    reply = shuffler.curator.post(f"/v1/surveys/{survey_id}/invitations", json={"count": count})
    return reply.raise_for_status().json()["links"]
