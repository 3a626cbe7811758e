"""The results as one HTML page that needs no script, no network and no statistics."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from deniable.device.errors import listing
from deniable.render import display
from deniable.render.display import Json
from deniable.render.epsilon import ratio_meaning
from deniable.render.labels import shown_labels
from deniable.render.markup import filled
from deniable.render.overview import overview


def results_page(
    document: Json,
    *,
    title: str = "",
    texts: Mapping[str, str] | None = None,
    privacy: str = "",
    whole: Mapping[str, Mapping[str, Json]] | None = None,
) -> str:
    """A page for the results JSON. `texts` gives each question's wording, and `privacy` says what
    the whole survey cost a respondent. `whole` has a question's groups with no row left out.
    """
    charted, overviews, parts, warned = {}, {}, [], []
    for name, entry in document["questions"].items():
        groups, own = entry.get("groups", {}), [entry]
        if len(groups) > display.MOST_GROUPS:
            overviews[name] = overview(entry, (whole or {}).get(name, groups))
        else:
            charted[name] = dict(zip(shown_labels(groups), groups.values(), strict=True))
            own += charted[name].values()
        if any(map(display.warnings_of, own)) or (name in overviews and overviews[name].warnings):
            warned.append(name)
        parts += own
    rows = [(row, part) for part in parts for row in part["estimates"]]
    return filled(
        "results.html",
        document=document,
        charted=charted,
        overviews=overviews,
        title=title,
        texts=texts or {},
        privacy=privacy,
        warned=warned,
        any_near_zero=any(display.near_zero(row, part) for row, part in rows),
        any_truth=any("true_count" in row for row, _ in rows),
        display=display,
        listing=listing,
        ratio_meaning=ratio_meaning,
        axis_covering=_Axis.covering,
    )


@dataclass(frozen=True)
class _Axis:
    """A scale of shares from 0 to `steps` round steps. Places are percentages of the width."""

    step: float
    steps: int

    @classmethod
    def covering(cls, entries: Sequence[Json]) -> "_Axis":
        largest = min(1.0, max([1e-9, *(end for entry in entries for end in _ends(entry))]))
        power = 10.0 ** math.floor(math.log10(largest / 5))
        step = next(m * power for m in (1, 2, 5, 10, 20) if 5.000001 * m * power >= largest)
        return cls(step, math.ceil(largest / step - 1e-9))

    def place(self, share: float) -> str:
        return f"{100 * min(max(share / (self.step * self.steps), 0), 1):.2f}%"

    def ticks(self) -> list[tuple[str, str]]:
        shares = [self.step * count for count in range(self.steps + 1)]
        digits = max(0, -math.floor(math.log10(100 * self.step) + 1e-9))
        every = 1 if digits < 2 else 2  # Long labels would run into each other.
        return [
            (self.place(share), "" if count % every else f"{share:.{digits}%}")
            for count, share in enumerate(shares)
        ]


def _ends(entry: Json) -> Iterator[float]:
    for row in entry["estimates"]:
        yield from (row["share"], row["high"], row.get("true_count", 0) / entry["n"])
