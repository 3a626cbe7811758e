"""Noticing that devices fall silent, after which results are about those that are left."""

import math
from collections.abc import Sequence

from deniable.render.catalogue import say

_RECENT = 4  # Rounds: a weekend, a holiday and one that is still filling can all be low.


def falling_away(sizes: Sequence[int]) -> str:
    """The warning, or "". `sizes` has the number of devices in each round, oldest first.

    None of the latest rounds may reach half of an earlier level, by more than chance would give.
    That level is the second largest round, so that one busy round does not set it.
    """
    if len(sizes) <= _RECENT:
        return ""
    before, now = int(sorted(sizes[:-_RECENT])[-2:][0]), int(max(sizes[-_RECENT:]))
    if 2 * now >= before or before - now < 4 * math.sqrt(before + now):
        return ""
    return say("editions.falling_away", before=before, now=now, rounds=_RECENT)
