"""Which column, and which of its rows, each --design is for."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from deniable.analysis.data import Data
from deniable.bulk.columns import Column
from deniable.bulk.groups import group_text
from deniable.designs import parse_design
from deniable.device.cells import fold
from deniable.device.errors import InvalidValueError, listing
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.stored.analyzing.request import Request

Arms: TypeAlias = dict[str, CategoricalMechanism]  # Without --arm, the one label is "".

_HOW = (
    "Give one --design, written like warner:p=0.7, or one for each column, as in --design "
    "cheated=warner:p=0.7, or else --arm and a design for each arm, as in --arm form "
    "--design A=warner:p=0.7 --design B=direct."
)


def designs_by_column(request: Request) -> dict[str, Arms]:
    """A design that names no column is the answer's. In `ols` it is the only trait's."""
    pairs = [
        text.split("=", 1) if "=" in text.partition(":")[0] else ["", text]
        for text in request.design
    ]
    traits = request.traits
    main = traits[0] if request.kind == "ols" and len(traits) == 1 else request.outcome
    if request.arm is None:
        columns = [_column(name, request) if name else main for name, _ in pairs]
        if len(set(columns)) < len(columns):
            raise InvalidValueError(f"Two designs are given for one column. {_HOW}")
        texts = {column: text for column, (_, text) in zip(columns, pairs, strict=True)}
        if request.kind != "logit" and fold(texts.get(request.outcome, "")) == "direct":
            del texts[request.outcome]  # That design is for yes and no, and this outcome is not.
        return {column: {"": parse_design(text)} for column, text in texts.items()}
    if not pairs or not all(name for name, _ in pairs):
        raise InvalidValueError(_HOW)
    arms = {fold(name): parse_design(text) for name, text in pairs}
    if len(arms) < len(pairs):
        raise InvalidValueError("Two designs are given for one arm. Remove one.")
    return {main: arms}


def _column(name: str, request: Request) -> str:
    """As the other flags spell it. They may name one of its categories, as in "job.Sales"."""
    used = [x for x in (request.outcome, *request.predictors, request.correlate) if x is not None]
    for column in (*used, *(each.rpartition(".")[0] for each in used)):
        if fold(column) == fold(name):
            return column
    raise InvalidValueError(
        f"--design names {name!r}, but this analysis is of {listing(dict.fromkeys(used))}. "
        "Correct the name, or if it is an arm, add --arm COLUMN."
    )


def row_designs(data: Any, arm: str | None, designs: Mapping[str, CategoricalMechanism]) -> Any:
    """The one design, or each row's by the label of its arm."""
    if arm is None:
        return designs[""]
    arms = Data(data).groups(arm, "arm")
    labels = [fold(group_text(label)) for label in arms.labels]
    if unknown := [label for label in designs if label not in labels]:
        raise InvalidValueError(
            f"No row has the arm {unknown[0]!r}. Column {arm!r} has {listing(labels)}."
        )
    return Column([*map(designs.get, labels), None], arms.codes)
