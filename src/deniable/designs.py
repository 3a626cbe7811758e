"""Classic randomized-response designs, each a mechanism with its epsilon."""

import inspect
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from deniable.device.cells import fold
from deniable.device.domains.categories import Categories
from deniable.device.errors import InvalidValueError, suggestion
from deniable.device.exact import Probability, checked_epsilon, fraction, probability, ratio_for
from deniable.device.laws import randomized_response as laws
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.matrix import Matrix
from deniable.mechanisms.matrix_designs import EXAMPLES, forced_categories, matrix, parse_matrix
from deniable.mechanisms.randomized_response import RandomizedResponse
from deniable.mechanisms.registry import mechanism_for
from deniable.render.catalogue import say
from deniable.render.epsilon import epsilon_text

__all__ = [
    "crosswise",
    "direct",
    "forced_categories",
    "forced_response",
    "kuk",
    "mangat",
    "matrix",
    "parse_design",
    "triangular",
    "unrelated_question",
    "warner",
]


class Design(RandomizedResponse):
    """Yes/no randomized response that remembers which design it came from.

    The name is only for display: two designs with the same p and q are the same mechanism.
    """

    _kind: str
    _parameters: dict[str, Fraction]

    def __init__(
        self, kind: str, parameters: dict[str, Fraction], p: Fraction, q: Fraction
    ) -> None:
        vars(self).update(_kind=kind, _parameters=parameters)
        if p == q:
            raise InvalidValueError(
                f"Under {self._text}, p = q: people with and without the trait both say yes with "
                f"probability {p}, so the answers say nothing about it. Check the design's "
                "probabilities against the instructions that respondents were given."
            )
        law = laws.RandomizedResponse(Categories((False, True)), p, q, True)
        vars(self).update(vars(mechanism_for(law)))

    @property
    def _text(self) -> str:
        """The design as `parse_design` reads it."""
        pairs = ",".join(f"{name}={_short(value)}" for name, value in self._parameters.items())
        return f"{self._kind}:{pairs}" if pairs else self._kind

    def __reduce__(self) -> tuple[Any, ...]:
        return Design, (self._kind, self._parameters, self.p, self.q)

    def __repr__(self) -> str:
        rates = f"P(yes | trait) = {_short(self.p)}, P(yes | no trait) = {_short(self.q)}"
        loss = epsilon_text(self.epsilon, 6)
        if self.spec.ratio is None:
            loss += f". {exposure(self)}"
        return f"<{self._text}; {rates}; epsilon = {loss}>"


def exposure(design: RandomizedResponse) -> str:
    """Which answers give a person away under a yes/no design. Empty if neither does."""
    proofs = [
        say(f"plan.proves.{verdict}", answer=answer)
        for answer, with_trait, without in (
            ("yes", design.p, design.q),
            ("no", 1 - design.p, 1 - design.q),
        )
        for verdict, otherwise in (("trait", without), ("no_trait", with_trait))
        if otherwise == 0
    ]
    return f"{', and '.join(proofs)}.".capitalize() if proofs else ""


def design_name(design: Mechanism) -> str:
    return design._kind if isinstance(design, Design) else design.spec.name


def exposure_notes(design: Mechanism) -> list[str]:
    """A note if the design seems to protect everyone, and does not."""
    if isinstance(design, Design) and design._kind != "direct" and exposure(design):
        return [say("analysis.exposed", design=design._text, exposure=exposure(design))]
    if isinstance(design, Matrix) and design.spec.ratio is None:
        return [say("analysis.exposed_by_matrix")]
    return []


def warner(p: Probability) -> RandomizedResponse:
    """With probability p answer "I have the trait", and otherwise "I do not have it"."""
    p = probability(p, "p")
    return Design("warner", {"p": p}, p, 1 - p)


def crosswise(p: Probability) -> RandomizedResponse:
    """Say whether the sensitive statement and a harmless one are both true or both false.

    The harmless one is true with probability p. "Both or neither" is coded as yes.
    """
    p = probability(p, "p")
    return Design("crosswise", {"p": p}, p, 1 - p)


def forced_response(
    *,
    truth: Probability | None = None,
    yes: Probability | None = None,
    no: Probability | None = None,
) -> RandomizedResponse:
    """A die says to tell the truth, to say yes, or to say no. Any two give the third."""
    stated = {"truth": truth, "yes": yes, "no": no}
    given = {name: probability(value, name) for name, value in stated.items() if value is not None}
    if len(given) < 2:
        raise InvalidValueError(
            "Forced response needs at least two of truth, yes and no, as in truth=2/3, yes=1/6."
        )
    rest = 1 - sum(given.values(), Fraction())
    if rest < 0 or (rest > 0 and len(given) == 3):
        raise InvalidValueError(
            f"truth, yes and no must sum to 1; these sum to {float(1 - rest):.10g}. "
            "Write fractions exactly, as in 2/3 and 1/6."
        )
    chances = {name: given.get(name, rest) for name in stated}
    return Design("forced-response", chances, chances["truth"] + chances["yes"], chances["yes"])


def unrelated_question(p: Probability, *, prevalence: Probability) -> RandomizedResponse:
    """With probability p answer the sensitive question, and otherwise a harmless one.

    `prevalence` is the known share of people who say yes to the harmless one.
    """
    p, prevalence = probability(p, "p"), probability(prevalence, "prevalence")
    harmless = (1 - p) * prevalence
    return Design("unrelated-question", {"p": p, "prevalence": prevalence}, p + harmless, harmless)


def kuk(p1: Probability, p2: Probability) -> RandomizedResponse:
    """Name the colour of a card: from the first deck with the trait, the second without.

    p1 and p2 are the decks' shares of red cards. Red is coded as yes.
    """
    p1, p2 = probability(p1, "p1"), probability(p2, "p2")
    return Design("kuk", {"p1": p1, "p2": p2}, p1, p2)


def triangular(p: Probability) -> RandomizedResponse:
    """Say yes if the sensitive statement is true, or a harmless one that has probability p.

    Epsilon is infinite: a "no" proves that the person does not have the trait.
    """
    p = probability(p, "p")
    return Design("triangular", {"p": p}, Fraction(1), p)


def mangat(p: Probability) -> RandomizedResponse:
    """People with the trait say yes. The rest say no with probability p, and otherwise yes.

    Epsilon is infinite: a "no" proves that the person does not have the trait.
    """
    p = probability(p, "p")
    return Design("mangat", {"p": p}, Fraction(1), 1 - p)


def direct() -> RandomizedResponse:
    """The question asked outright, as in a control arm. Both answers expose the person."""
    return Design("direct", {}, Fraction(1), Fraction(0))


def _general(
    p: Probability | None = None, q: Probability | None = None, epsilon: str | None = None
) -> RandomizedResponse:
    if epsilon is not None and p is None and q is None:
        ratio = ratio_for(checked_epsilon(float(fraction(epsilon, "epsilon"))))
        p = ratio / (ratio + 1)
    elif epsilon is not None or p is None:
        raise InvalidValueError("randomized-response takes p and q, or p alone, or epsilon alone.")
    p = probability(p, "p")
    q = 1 - p if q is None else probability(q, "q")
    return Design("randomized-response", {"p": p, "q": q}, p, q)


_DESIGNS: dict[str, tuple[Callable[..., RandomizedResponse], str]] = {
    "warner": (warner, ":p=0.7"),
    "crosswise": (crosswise, ":p=0.25"),
    "forced-response": (forced_response, ":truth=2/3,yes=1/6,no=1/6"),
    "unrelated-question": (unrelated_question, ":p=0.5,prevalence=1/12"),
    "kuk": (kuk, ":p1=0.8,p2=0.2"),
    "triangular": (triangular, ":p=0.25"),
    "mangat": (mangat, ":p=0.7"),
    "direct": (direct, ""),
    "randomized-response": (_general, ":p=0.75,q=0.25"),
}


def parse_design(text: str) -> Any:
    """The design that text such as "forced-response:truth=2/3,yes=1/6,no=1/6" names."""
    name, _, rest = text.partition(":")
    return parse_matrix(_kind(name), rest) if _kind(name) in EXAMPLES else yes_no_design(text)


def _kind(name: str) -> str:
    return fold(name).strip().replace("_", "-").replace(" ", "-")


def yes_no_design(text: str) -> RandomizedResponse:
    """`parse_design`, where only a design for yes and no will do."""
    name, _, rest = fold(text).partition(":")
    kind = _kind(name)
    if kind in EXAMPLES:
        raise InvalidValueError(
            f"The design {kind!r} is only for analysing answers, or randomizing them in Python. "
            'This needs a yes/no design, such as "forced-response:truth=2/3,yes=1/6,no=1/6".'
        )
    if kind not in _DESIGNS:
        raise InvalidValueError(
            f"There is no design {name!r}. {suggestion(kind, [*_DESIGNS, *EXAMPLES])} "
            'A design reads like "warner:p=0.7".'
        )
    build, example = _DESIGNS[kind]
    pairs = [item.partition("=") for item in rest.split(",") if item.strip()]
    values = {key.strip(): value.strip() for key, _, value in pairs}
    try:
        if len(values) < len(pairs) or not all(values.values()):
            raise TypeError("give each parameter once, as name=value with a decimal point")
        inspect.signature(build).bind(**values)
    except TypeError as error:
        raise InvalidValueError(
            f'Cannot read the design {text!r}: {error}. Write it like "{kind}{example}".'
        ) from None
    return build(**values)


def _short(value: Fraction) -> str:
    """A decimal where two digits are exact, and otherwise a fraction."""
    return f"{float(value):g}" if 100 % value.denominator == 0 else str(value)
