"""Reading a mechanism's description, which may come from a collector that is not trusted."""

from collections.abc import Mapping
from typing import Any

from .canonical import check_version, difference
from .errors import DeniableError, InvalidValueError, one_of
from .laws.base import UNPROTECTED, Spec
from .laws.local_hashing import LocalHashing
from .laws.matrix import Matrix
from .laws.numeric import Numeric
from .laws.projective import Projective
from .laws.randomized_response import RandomizedResponse, Unprotected
from .laws.strings import Strings
from .laws.subset import Subset
from .laws.tick_all import TickAll
from .laws.unary import Unary
from .laws.unprotected import BY_TYPE
from .repeated import Repeated

VERSION = 2  # The newest.

_ALL: list[type[Spec[Any]]] = [
    RandomizedResponse,
    Unary,
    Subset,
    LocalHashing,
    Projective,
    Unprotected,
    Matrix,
    TickAll,
    Numeric,
    Strings,
    Repeated,
]
SPECS = {spec.name: spec for spec in _ALL}


def read_description(description: Mapping[str, Any]) -> Spec[Any]:
    """Whatever the description states must be exactly what its parameters imply."""
    if not isinstance(description, Mapping):
        raise InvalidValueError("A mechanism's description is the dict that to_dict() returns.")
    check_version(description, "mechanism description", VERSION)
    name = one_of(description.get("mechanism"), "mechanism", SPECS)
    law = SPECS[name]
    if name == UNPROTECTED and "type" in description:
        law = BY_TYPE[one_of(description["type"], "An unprotected question's type", BY_TYPE)]
    try:
        spec = law.from_description(description)
    except DeniableError:
        raise
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise InvalidValueError(
            f"This {name} description lacks a parameter or has one of the wrong type "
            f"({error}). Use one that to_dict() returned."
        ) from error
    rebuilt = spec.describe()
    stated = {key: description.get(key) for key in rebuilt}
    if stated != rebuilt:
        raise InvalidValueError(
            f"This {name} description contradicts itself: {difference(stated, rebuilt)}, "
            "which its other parameters imply. Use one that to_dict() returned."
        )
    return spec
