"""The files of a bundle for Python. A survey's text enters them only as a literal."""

import json
import keyword
from importlib import resources

from deniable.bundle.plan import Plan
from deniable.bundle.sources import sources
from deniable.device.errors import InvalidValueError
from deniable.device.link import parse_link
from deniable.device.question import Question

_HEADER = """\
# Written by `deniable bundle`. To change it, edit the survey and run that again.
# ruff: noqa
# fmt: off
"""
_INIT = '''
"""Telemetry with local differential privacy. PRIVACY.md says what is sent."""

from .device.telemetry import Telemetry as _Telemetry


def _pinned():
    from .pinned import PINNED

    return PINNED


_telemetry = _Telemetry(
    _pinned,
    folder_name={folder!a},
    rounds={rounds!a},
    late_days={late_days!a},
    kinds={kinds!a},
    opt_out={opt_out!a},
    seals={seals!a},
)
start = _telemetry.start
set = _telemetry.set
add = _telemetry.add
observe = _telemetry.observe
consent = _telemetry.consent
preview = _telemetry.preview
flush = _telemetry.flush
'''
_STUB = """
from os import PathLike
from typing import Literal, Never, overload

def start(state_dir: str | PathLike[str] | None = None) -> None: ...
def consent(allowed: bool | None = None) -> bool | None: ...
def preview() -> str: ...
def flush() -> bool: ...
"""
_VALUE_TYPES = {"yes-no": "bool", "number": "float", "text": "str"}


def files(plan: Plan) -> dict[str, str]:
    if not plan.name.isidentifier() or keyword.iskeyword(plan.name):
        raise InvalidValueError(
            f"Python cannot import a folder named {plan.name!r}. Try -o telemetry."
        )
    survey = plan.survey
    init = _INIT.format(
        folder=parse_link(plan.url).folder_name,
        rounds=survey.collection.rounds,
        late_days=survey.collection.late_days,
        kinds={name: question.domain.kind for name, question in survey.questions.items()},
        opt_out=plan.consent == "opt-out",
        seals=survey.shuffler is not None,
    )
    own = {"__init__.py": init, "__init__.pyi": _stub(plan), "pinned.py": _pinned(plan)}
    copied = dict(sources(resources.files("deniable.device"), "device/", ".py"))
    return {name: _HEADER + text for name, text in own.items()} | {"py.typed": ""} | copied


def _pinned(plan: Plan) -> str:
    """A module and not a data file, which packaging tools leave behind unless they are told."""
    pinned = {"url": plan.url, "lifetime_budget": plan.lifetime_budget}
    text = json.dumps(pinned | {"survey": plan.survey.document()}, indent=1)
    lines = "".join(f"    {line!a}\n" for line in text.split("\n"))
    return f"\nPINNED = (\n{lines})\n"


def _stub(plan: Plan) -> str:
    sets, adds = {}, {}
    for name, question in plan.survey.questions.items():
        kind, value = question.domain.kind, _value_type(question)
        sets[name] = f"_Several[{value}]" if kind == "multi" else value
        if kind in ("multi", "number"):
            adds[name] = value
    several = (
        "\nfrom collections.abc import Set\nfrom typing import TypeAlias, TypeVar\n\n"
        '_T = TypeVar("_T")\n_Several: TypeAlias = list[_T] | tuple[_T, ...] | Set[_T]\n'
    )
    functions = {"set": sets, "add": adds, "observe": sets}
    return several + _STUB + "".join(_overloads(*function) for function in functions.items())


def _value_type(question: Question) -> str:
    """Any label will do where there are categories, since an unlisted one counts as `other`."""
    if (kind := question.domain.kind) in _VALUE_TYPES:
        return _VALUE_TYPES[kind]
    assert question.categories is not None
    return type(question.categories.labels[0]).__name__


def _overloads(function: str, types: dict[str, str]) -> str:
    pairs = [(f"Literal[{name!a}]", value) for name, value in types.items()] or [("Never", "Never")]
    mark = "@overload\n" if len(pairs) > 1 else ""
    return "".join(
        f"{mark}def {function}(question: {name}, value: {value}) -> None: ...\n"
        for name, value in pairs
    )
