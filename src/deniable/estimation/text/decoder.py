"""The decoder of text, which answers two questions: which strings, and how many of these."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.columns import Column, as_column
from deniable.bulk.encoders import TextEncoder
from deniable.bulk.kernels.strings import StringsKernel
from deniable.device.errors import AnswerError, InvalidValueError
from deniable.device.laws.strings import PRIME
from deniable.estimation.base import Basis, Decoder
from deniable.estimation.estimate import Estimate
from deniable.estimation.evidence import Computed
from deniable.estimation.intervals import alpha_of_each
from deniable.estimation.misfit import FALSE_ALARM, chance_outside, chance_short_together, is_misfit
from deniable.estimation.shares import worst_variance
from deniable.estimation.text.search import Search, smallest_share
from deniable.estimation.text.sketch import Support
from deniable.render.catalogue import say

TOP_COUNT = 20


class TextDecoder(Decoder[StringsKernel]):
    def estimate(self, counts: NDArray[np.int64], basis: Basis) -> Estimate:
        return top_strings(Search(self.kernel.law, counts), basis)

    def doubt(self, counts: NDArray[np.int64], n: int) -> str | None:
        """Rows are drawn uniformly, and each is a tally of local hashing."""
        law, table = self.kernel.law.hashing, counts.reshape(-1, PRIME)
        senders, p, q = table.sum(axis=1) // law.size, float(law.p), float(law.q)
        # Only a row's extremes are looked at, but any of its cells could have been one.
        extremes = np.array([table.min(axis=1), table.max(axis=1)])
        chances = [
            chance_outside(senders, n, 1 / len(table), 1 / len(table)),
            chance_outside(extremes, senders, p, q) * PRIME / 2,
            1,  # Keeps a part of the false alarms for `_over_full`, which needs the search.
        ]
        if law.size == 1:
            chances.append(chance_short_together(table[senders > 0], senders[senders > 0, None], q))
        return say("results.misfit") if is_misfit(*chances) else None

    def truth(self, prepared: NDArray[Any]) -> Counter[Any]:
        texts, seen = TextEncoder(self.kernel.law.domain), Counter(bits.rows_to_bytes(prepared))
        return Counter({texts.label(padded): count for padded, count in seen.items()})

    def worst_variance(self) -> float:
        """Of a share that `top` lists, which rests on the last rows alone."""
        law = self.kernel.law
        return worst_variance(law.p, law.hashing.q) * sum(law.rows) / law.rows[-1]

    def plan_figures(self, n: int) -> dict[str, float]:
        return {"smallest_share": smallest_share(self.kernel.law, n)}


def candidate_labels(texts: TextEncoder, candidates: Any) -> list[Any]:
    """Each candidate once, when all are known to be possible answers."""
    values, indices = as_column(candidates).dictionary()
    try:
        texts.encode(Column(values, indices))
    except AnswerError as error:
        raise InvalidValueError(
            f"The candidate at position {error.position} {error.problem}, so it cannot be "
            "anyone's answer. Leave it out."
        ) from None
    given = (values[index] for index in indices.tolist())
    return list(dict.fromkeys(texts.domain.missing if item is None else item for item in given))


def given_strings(search: Search, basis: Basis, candidates: Any) -> Estimate:
    labels = candidate_labels(search.texts, candidates)
    padded = search.texts.encode(as_column(labels))
    # With a handful of reports, none may hash the whole of a string, and its share then comes out
    # as 0. Dividing by the chance that some do keeps the estimate unbiased.
    heard = 1 - (1 - search.pooled_part(padded)) ** basis.n
    return _estimate(search, basis, labels, search.pooled(padded), 1 / heard)


def top_strings(search: Search, basis: Basis, count: int = TOP_COUNT) -> Estimate:
    labels, support = _found(search, count)
    order = np.argsort(-support.people, kind="stable")
    note = say("results.some_text_found" if labels else "results.no_text_found")
    basis = replace(basis, notes=(*basis.notes, note))
    return _estimate(search, basis, [labels[place] for place in order], support[order])


def _found(search: Search, count: int) -> tuple[list[Any], Support]:
    labels = [search.texts.label(found) for found in search.found[:count]]
    return labels, search.held_out(search.texts.encode(as_column(labels)))


def _estimate(
    search: Search, basis: Basis, labels: Sequence[Any], support: Support, scale: Any = 1
) -> Estimate:
    if _over_full(search):
        basis = replace(basis, notes=(say("results.misfit"), *basis.notes))
    alpha = alpha_of_each(len(labels), basis.confidence, basis.interval)
    bounds = support.bounds(search.p, search.q, alpha, basis.interval == "anytime")
    errors = support.standard_errors(search.p, search.q)
    return Estimate(basis, tuple(labels), Computed(scale * support.shares, scale * errors, *bounds))


def _over_full(search: Search) -> bool:
    """Whether the frequent strings clearly have more than all the people between them."""
    low, _ = _found(search, TOP_COUNT)[1].bounds(search.p, search.q, FALSE_ALARM / 4 / TOP_COUNT)
    return bool(low.sum() > 1)
