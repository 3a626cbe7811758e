"""Two groups or two rounds side by side, with an interval for each difference."""

from collections.abc import Mapping
from typing import Any

from deniable.device.errors import InvalidValueError, listing, suggestion
from deniable.device.question import used
from deniable.estimation.base import BaseEstimate, basis_of
from deniable.estimation.differences import differences
from deniable.estimation.intervals import check_confidence
from deniable.render.catalogue import ENGLISH, key_of, say
from deniable.render.display import SIMULATED, cautions_of, is_on_mixing
from deniable.results.groups import Finding, Group
from deniable.results.labels import group_names, questions_of, worded
from deniable.results.shuffled import shuffled_key
from deniable.survey.survey import Survey


def difference(first: BaseEstimate, second: BaseEstimate, confidence: float) -> dict[str, Any]:
    """The second less the first. `differences` has a row for each category, or for the mean.

    The interval is for independent estimates, as those of two groups are. Two rounds share devices,
    but remembered noise and stable answers move both estimates the same way, which only makes the
    interval wider than it need be. It assumes that answers do not mostly flip between the rounds.
    Groups that are read off a joint table err in opposite ways, so theirs allows any correlation.
    """
    check_confidence(confidence)
    rows = differences(first, second, confidence)
    bases = basis_of(first), basis_of(second)
    notes = [note for basis in bases for note in basis.notes]
    notes += [SIMULATED] * (first.simulated or second.simulated)
    return {
        "type": bases[0].type,
        "confidence": confidence,
        "interval": first.interval,
        "approximate": True,
        "n": [first.n, second.n],
        **used(editions=any(x.editions for x in bases) and [list(x.editions) for x in bases]),
        "differences": rows,
        "notes": list(dict.fromkeys(notes)),
    }


def compared(
    findings: Mapping[str, Finding], survey: Survey | None, first: str, second: str
) -> dict[str, Any]:
    """The JSON of `--compare`, in which each question has what `difference` gives."""
    split = {name: found for name, found in findings.items() if found.groups}
    if not split:
        raise InvalidValueError(
            "There are no groups to compare. Add --by round, or --by and a column (by= in Python)."
        )
    by, questions = str(next(iter(split.values())).by), questions_of(findings, survey)
    keys = list(dict.fromkeys(key for found in split.values() for key in found.groups))
    names = group_names(keys, questions.get(by), ENGLISH)
    known = {key: key for key in keys} | {name: key for key, name in names.items()}
    if unknown := [name for name in (first, second) if name not in known]:
        raise InvalidValueError(
            f"There are no reports with {by} = {unknown[0]!r}. {suggestion(unknown[0], known)}"
        )
    if (pair := (known[first], known[second]))[0] == pair[1]:
        raise InvalidValueError(f"{first!r} would be compared with itself. Name two that differ.")
    entries, lacking = {}, []
    for name, found in split.items():
        groups = [found.groups[key] for key in pair if key in found.groups]
        if len(groups) < 2:
            lacking += [name] * len(groups)
            continue
        one, other = (x.estimate() if isinstance(x, Group) else x for x in groups)
        entry = difference(one, other, one.confidence)
        own = found.survey.questions if found.survey else questions
        members = {"questions": getattr(one, "questions", ())}
        rows = worded({"estimates": entry["differences"], **entry, **members}, name, own, ENGLISH)
        about = [note for note in found.notes if key_of(note) == "editions.changed"]
        own_notes = [note for note in entry["notes"] if not is_on_mixing(note)]
        notes = about + _placed(own_notes, {first: one, second: other})
        entries[name] = entry | {"differences": rows["estimates"], "notes": notes}
    if not entries:
        raise InvalidValueError(
            f"No question has reports for both {first!r} and {second!r}. Compare two others."
        )
    some = next(iter(split.values()))
    notes = [say("editions.compared.one_side", questions=listing(lacking))] if lacking else []
    return {
        "simulated": any(found.simulated for found in split.values()),
        "confidence": some.estimate.confidence,
        "interval": some.estimate.interval,
        **shuffled_key(some.shuffled),
        "by": by,
        "first": first,
        "second": second,
        "questions": {name: x for name, x in entries.items() if x["type"] != "table"},
        **used(tables={name: x for name, x in entries.items() if x["type"] == "table"}),
        "warnings": cautions_of({"notes": some.notes}),
        "notes": [*notes, some.shuffled.note] if some.shuffled else notes,
    }


def _placed(notes: list[str], sides: Mapping[str, BaseEstimate]) -> list[str]:
    """A note on editions says which side it is about, unless it is about both."""
    placed = []
    for note in notes:
        about = [name for name, side in sides.items() if note in basis_of(side).notes]
        if len(about) == 1 and str(key_of(note)).startswith("editions."):
            note = say("results.placed_note", place=about[0], note=note)
        placed.append(note)
    return placed
