"""The decoder of texts that were sent as answered."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.columns import as_column
from deniable.bulk.encoders import TextEncoder
from deniable.bulk.kernels.unprotected import UnprotectedTextKernel
from deniable.estimation.base import Basis, Decoder
from deniable.estimation.estimate import Estimate
from deniable.estimation.evidence import SupportCounts
from deniable.estimation.text.decoder import TOP_COUNT, candidate_labels
from deniable.render.catalogue import say


class ExactTextDecoder(Decoder[UnprotectedTextKernel]):
    def estimate(self, counts: NDArray[np.int64], basis: Basis, top: int = TOP_COUNT) -> Estimate:
        texts, times = self.kernel.listed(counts)
        places = np.argsort(-times, kind="stable")[:top]
        if omitted := len(texts) - len(places):
            note = say("results.omitted", shown=len(places), omitted=omitted)
            basis = replace(basis, notes=(*basis.notes, note))
        return _counted(basis, texts[places].tolist(), times[places])

    def given(self, counts: NDArray[np.int64], basis: Basis, candidates: Any) -> Estimate:
        encoder = TextEncoder(self.kernel.law.domain)
        labels = candidate_labels(encoder, candidates)
        seen = dict(zip(*self.kernel.listed(counts), strict=True))
        as_sent = self.kernel.decode(encoder.encode(as_column(labels)))
        return _counted(basis, labels, np.array([seen.get(text, 0) for text in as_sent], np.int64))

    def truth(self, prepared: NDArray[Any]) -> Counter[Any]:
        return Counter(self.kernel.decode(prepared).tolist())

    def worst_variance(self) -> float:
        return 1 / 4


def _counted(basis: Basis, labels: Sequence[Any], times: NDArray[np.int64]) -> Estimate:
    return Estimate(basis, tuple(labels), SupportCounts(times, basis.n, 1.0, 0.0))
