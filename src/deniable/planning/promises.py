"""A survey's epsilons, for people and for JSON. With a shuffler there are two."""

from dataclasses import asdict
from typing import Any

from deniable.device.limits import MAX_TRUSTED_DELTA
from deniable.device.shuffling import Shuffler
from deniable.device.survey import Survey
from deniable.render.catalogue import say
from deniable.render.epsilon import (
    delta_odds,
    delta_text,
    epsilon_meaning,
    epsilon_text,
    ratio_text,
)


def shuffler_of(subject: object) -> Shuffler | None:
    """A mechanism has none."""
    return subject.shuffler if isinstance(subject, Survey) else None


def epsilon_notes(local: float, shuffler: Shuffler | None) -> list[str]:
    if shuffler is None:
        return [epsilon_meaning(local)]
    central = say(
        "describe.shuffler.central",
        epsilon=epsilon_text(shuffler.epsilon),
        delta=delta_text(shuffler.delta),
        crowd=shuffler.crowd,
        ratio=ratio_text(shuffler.epsilon),
    )
    meaning = epsilon_meaning(local)
    return [central, say("describe.shuffler.local", epsilon=epsilon_text(local), meaning=meaning)]


def delta_warnings(shuffler: Shuffler | None) -> list[str]:
    if shuffler is None or shuffler.delta <= MAX_TRUSTED_DELTA:
        return []
    delta, odds = delta_text(shuffler.delta), delta_odds(shuffler.delta)
    return [say("describe.shuffler.large_delta", delta=delta, odds=odds)]


def shuffler_entry(shuffler: Shuffler | None) -> dict[str, Any]:
    """What a JSON document gains beside its `epsilon`, which stays the local one."""
    return {"shuffler": asdict(shuffler)} if shuffler else {}


def shuffler_columns(shuffler: Shuffler | None) -> dict[str, Any]:
    """The same, for each row of a CSV."""
    return {f"shuffler_{key}": x for key, x in asdict(shuffler).items()} if shuffler else {}
