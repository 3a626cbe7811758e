"""Picking the mechanism with the least error."""

from typing import Any

from deniable.device.descriptions import SPECS
from deniable.device.domains.categories import Categories, Declared, Label
from deniable.device.errors import InvalidValueError, counted, one_of
from deniable.device.exact import Epsilon, Probability, whole_number
from deniable.device.laws.base import CategoryLaw
from deniable.device.laws.randomized_response import Unprotected
from deniable.mechanisms import registry
from deniable.mechanisms.categorical import CategoricalMechanism

_LAWS = [law for law in SPECS.values() if issubclass(law, CategoryLaw) and law is not Unprotected]
NAMES = tuple(law.name for law in _LAWS)

_MANY_CATEGORIES = 10_000


def choose(
    categories: Declared,
    *,
    epsilon: Epsilon,
    max_bits: int | None = None,
    missing: Label | None = None,
    other: Label | None = None,
) -> CategoricalMechanism:
    """The mechanism with the least total error; among those within 0.9% of it, the shortest.

    Above 10,000 categories, it is the quickest to decode among those within 4%. The choice may
    improve between releases, so store the mechanism and not the request.
    """
    return best_of(candidates(Categories(categories, missing, other), epsilon), max_bits)


def candidates(categories: Categories, epsilon: Epsilon) -> list[CategoricalMechanism]:
    """Every mechanism that can take these categories, at this epsilon."""
    fitting = [law.name for law in _LAWS if len(categories) <= law.most_categories]
    return [named(name, categories, epsilon=epsilon) for name in fitting]


def best_of(mechanisms: list[CategoricalMechanism], max_bits: int | None) -> CategoricalMechanism:
    k = mechanisms[0].decoder.k
    if max_bits is not None:
        shortest = min(mechanism.report_bits for mechanism in mechanisms)
        if whole_number(max_bits, "max_bits", 1) < shortest:
            raise InvalidValueError(
                f"A report on {k:,} categories needs at least {counted(shortest, 'bit')}; "
                f"got max_bits = {max_bits}. Allow {shortest} or more, or merge categories."
            )
        mechanisms = [mechanism for mechanism in mechanisms if mechanism.report_bits <= max_bits]
    many = k > _MANY_CATEGORIES
    allowed = min(m.decoder.total_variance() for m in mechanisms) * (1.04 if many else 1.009)
    close = [m for m in mechanisms if m.decoder.total_variance() <= allowed]
    return min(close, key=lambda m: (m.kernel.counting_cost if many else 0, m.report_bits))


def named(
    name: str,
    categories: Categories,
    *,
    epsilon: Epsilon | None = None,
    p: Probability | None = None,
    q: Probability | None = None,
    max_bits: int | None = None,
    **options: Any,
) -> CategoricalMechanism:
    """The mechanism that a survey file or a command line asks for by name, or "auto"."""
    one_of(name, "mechanism", ("auto", *NAMES))
    explicit = {key: value for key, value in (("p", p), ("q", q)) if value is not None}
    if name == "auto" and epsilon is None and len(categories) == 2:
        name = "randomized-response"
    if name not in ("randomized-response", "unary"):
        if explicit:
            raise InvalidValueError(
                'p and q need the mechanism "randomized-response" or "unary". '
                "Name one of those, or give epsilon instead."
            )
        if epsilon is None:
            raise InvalidValueError("No epsilon is given. Try epsilon 1, or 2 for less noise.")
        if name == "auto":
            return best_of(candidates(categories, epsilon), max_bits)
    kind: Any = registry.mechanism_class(name)
    catch_alls = {"missing": categories.missing, "other": categories.other}
    mechanism = kind(categories.labels, epsilon=epsilon, **catch_alls, **explicit, **options)
    return best_of([mechanism], max_bits)
