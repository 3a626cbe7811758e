"""Ask a sensitive question of many people, and learn the totals without any one true answer.

The names in `__all__` are the public interface. Each loads on first use, so a program that only
uses `Client` needs nothing but the standard library.
"""

import importlib
from typing import TYPE_CHECKING, Any

from deniable.version import __version__ as __version__

if TYPE_CHECKING:
    from deniable import analysis as analysis
    from deniable import designs as designs
    from deniable.auditing.audit import audit as audit
    from deniable.auditing.shuffling import shuffled_epsilon as shuffled_epsilon
    from deniable.client import Client as Client
    from deniable.device.errors import DeniableError as DeniableError
    from deniable.estimation.estimate import Estimate as Estimate
    from deniable.mechanisms.choose import choose as choose
    from deniable.mechanisms.local_hashing import LocalHashing as LocalHashing
    from deniable.mechanisms.memory import Memory as Memory
    from deniable.mechanisms.numeric import Numeric as Numeric
    from deniable.mechanisms.projective import ProjectiveGeometry as ProjectiveGeometry
    from deniable.mechanisms.randomized_response import RandomizedResponse as RandomizedResponse
    from deniable.mechanisms.registry import from_dict as from_dict
    from deniable.mechanisms.repeated import Repeated as Repeated
    from deniable.mechanisms.reports import Reports as Reports
    from deniable.mechanisms.strings import Strings as Strings
    from deniable.mechanisms.subset import SubsetSelection as SubsetSelection
    from deniable.mechanisms.tally import Tally as Tally
    from deniable.mechanisms.tick_all import TickAll as TickAll
    from deniable.mechanisms.unary import UnaryEncoding as UnaryEncoding
    from deniable.planning.plans import plan as plan
    from deniable.planning.survey_simulation import simulate as simulate
    from deniable.reports.writer import write_reports as write_reports
    from deniable.stored.estimating import estimate as estimate
    from deniable.stored.sources import read_reports as read_reports
    from deniable.survey.survey import Survey as Survey

_MODULES = {
    "Client": "client",
    "DeniableError": "device.errors",
    "Estimate": "estimation.estimate",
    "LocalHashing": "mechanisms.local_hashing",
    "Memory": "mechanisms.memory",
    "Numeric": "mechanisms.numeric",
    "ProjectiveGeometry": "mechanisms.projective",
    "RandomizedResponse": "mechanisms.randomized_response",
    "Repeated": "mechanisms.repeated",
    "Reports": "mechanisms.reports",
    "Strings": "mechanisms.strings",
    "SubsetSelection": "mechanisms.subset",
    "Survey": "survey.survey",
    "Tally": "mechanisms.tally",
    "TickAll": "mechanisms.tick_all",
    "UnaryEncoding": "mechanisms.unary",
    "audit": "auditing.audit",
    "choose": "mechanisms.choose",
    "estimate": "stored.estimating",
    "from_dict": "mechanisms.registry",
    "plan": "planning.plans",
    "read_reports": "stored.sources",
    "shuffled_epsilon": "auditing.shuffling",
    "simulate": "planning.survey_simulation",
    "write_reports": "reports.writer",
}

if not TYPE_CHECKING:  # Hidden from type checkers, so that they still catch a misspelt name.
    __all__ = sorted([*_MODULES, "__version__", "analysis", "designs"])

    def __getattr__(name: str) -> Any:
        if name in ("analysis", "cluster", "designs"):
            return importlib.import_module(f"deniable.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module 'deniable' has no attribute {name!r}")
        value = getattr(importlib.import_module(f"deniable.{_MODULES[name]}"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return __all__
