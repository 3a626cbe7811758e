"""Asking the same person again: a remembered noisy answer, with fresh noise on each report."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

from .coins import Coins
from .domains.categories import Categories
from .errors import InvalidValueError
from .exact import probability
from .laws.base import Spec
from .laws.tick_all import TickAll
from .laws.unary import Unary
from .memory import Ledger, Topic

CODE_BYTES = 4  # Of a category's code, as the key of a remembered row.


@dataclass(frozen=True, eq=False)
class Repeated(Spec[Any]):
    """Wraps the law `permanent`, whose report of each answer is drawn once and remembered.

    What is sent is that row with every bit kept with probability `keep`, and otherwise flipped.

    Privacy: all reports of one answer are computed from its remembered row, so together they
    cost no more than that row does. One report's bits are independent, so it has the law
    `single`. Rows for different answers are independent, and their costs add. When an answer
    changes is not hidden.
    """

    name = "repeated"
    permanent: Unary | TickAll
    keep: Fraction

    def report(
        self, code: int, coins: Coins, ledger: Ledger, question: str, blank: int | None = None
    ) -> int:
        """A report from the ledger's one respondent.

        Given `blank`, the code of no answer, it does not fail at the budget. The row that was last
        used is used again, or else one for `blank`. Neither holds anything of the new answer.
        """
        topic, width = self.topic(question), self.permanent.width
        last = Topic(question, f"{self.fingerprint} last")
        answer, row = self._entry(code, coins, ledger, question)
        if blank is not None and not ledger.affords(topic, answer):
            _, row = self._entry(blank, coins, ledger, question)
            return self._sent(ledger.recall_one(last, b"", row, width), coins)
        row = ledger.recall_one(topic, answer, row, width)
        if blank is not None:
            ledger.overwrite(last, row, width)
        return self._sent(row, coins)

    def _entry(self, code: int, coins: Coins, ledger: Ledger, question: str) -> tuple[bytes, int]:
        """The key of an answer's row, and a new row for it."""
        law = self.permanent
        if isinstance(law, TickAll):
            # Options that changed with the answer would announce the change.
            options = law.draw_options(coins)
            options = ledger.recall_one(self.options_topic(question), b"", options, law.width)
            truth = law.filled_in(options, code)  # Answers that agree on them share one row.
            return truth.to_bytes(law.width, "little"), truth ^ law.flips(law.q, coins)
        return code.to_bytes(CODE_BYTES, "little"), law.draw(code, coins)

    def draw(self, code: int, coins: Coins) -> int:
        """The first report of a new respondent. Nothing is remembered, so no device sends it."""
        return self._sent(self.permanent.draw(code, coins), coins)

    def _sent(self, remembered: int, coins: Coins) -> int:
        return remembered ^ self.permanent.flips(1 - self.keep, coins)

    def topic(self, question: str) -> Topic:
        return Topic(question, self.fingerprint, self.epsilon, self.permanent.epsilon)

    def options_topic(self, question: str) -> Topic:
        return Topic(question, f"{self.fingerprint} options")

    @cached_property
    def single(self) -> Unary | TickAll:
        """The law of one report, which is all that the curator needs."""
        law, keep = self.permanent, self.keep
        p, q = (keep * rate + (1 - keep) * (1 - rate) for rate in (law.p, law.q))
        return replace(law, p=p) if isinstance(law, TickAll) else replace(law, p=p, q=q)

    @property
    def ratio(self) -> Fraction:
        return self.single.ratio

    def __post_init__(self) -> None:
        if self.keep <= Fraction(1, 2):
            raise InvalidValueError(
                f"keep must be above 1/2, or reports say nothing; got {self.keep}."
            )
        object.__setattr__(self, "domain", self.permanent.domain)

    @property
    def report_bits(self) -> int:
        return self.permanent.report_bits

    def parameters(self) -> dict[str, Any]:
        return self.single.parameters() | {
            "multi": isinstance(self.permanent, TickAll),
            "permanent_p": str(self.permanent.p),
            "permanent_q": str(self.permanent.q),
            "keep": str(self.keep),
        }

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        _, q, keep = (probability(description[key], key) for key in ("p", "permanent_q", "keep"))
        if description["multi"]:
            return cls(TickAll.from_description({**description, "p": 1 - q}), keep)
        return cls(Unary(Categories.from_description(description), Fraction(1, 2), q), keep)
