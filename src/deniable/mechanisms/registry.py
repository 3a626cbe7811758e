"""From a description to the public class that runs it."""

import importlib
from collections.abc import Mapping
from typing import Any

from deniable.device.descriptions import SPECS, read_description
from deniable.device.laws.base import Spec

CLASSES: dict[type[Spec[Any]], Any] = {}  # A mechanism's class enters itself as it is defined.


def mechanism_class(name: str) -> Any:
    return _class_for(SPECS[name])


def _class_for(law: type[Spec[Any]]) -> Any:
    """The class of the mechanism "tick-all" is in the module tick_all, which loads on first use."""
    importlib.import_module(f"{__package__}.{law.name.replace('-', '_')}")
    return CLASSES[law]


def mechanism_for(spec: Spec[Any]) -> Any:
    mechanism = object.__new__(_class_for(type(spec)))
    mechanism._join(spec)
    return mechanism


def from_dict(description: Mapping[str, Any]) -> Any:
    """Rebuild a mechanism from what its `to_dict()` returned."""
    return mechanism_for(read_description(description))
