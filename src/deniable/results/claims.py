"""Which input brought which reports, so that no one counts twice."""

from collections.abc import Iterable, Sequence

from deniable.device.errors import InvalidValueError


class Claims:
    def __init__(self) -> None:
        self._counted: dict[tuple[str, str], dict[tuple[str | None, int | None], object]] = {}

    def add(
        self,
        place: object,
        sources: Iterable[str],
        questions: Iterable[str],
        rounds: Sequence[str | None],
        edition: int | None,
    ) -> None:
        """Refuse reports that another input has already brought. `None` may be any."""
        for key in [(source, question) for source in sources for question in questions]:
            counted = self._counted.setdefault(key, {})
            for (round, other), first in counted.items():
                if edition and other and edition != other:  # A database is one source for all.
                    continue
                if round is None or None in rounds or round in rounds:
                    raise InvalidValueError(
                        f"{place} and {first} hold the same reports (source {key[0]}), which "
                        "would count twice. One is a copy, an export or a tally of the other: "
                        "give only one."
                    )
            counted.update({(round, edition): place for round in rounds})
