"""Questions that a table spreads over several columns, as most survey tools export ticks."""

from collections.abc import Sequence
from typing import Any

from deniable.bulk.columns import Frame, as_column, find_column, matching_columns
from deniable.device.errors import InvalidValueError
from deniable.survey.expected import Expected
from deniable.survey.spread import parts
from deniable.survey.spread.joining import Joiner, RowError, SameName, Spread, WithJoined


def joiner_for(
    expected: Expected, names: Sequence[str], details: Sequence[str], way_out: str
) -> Joiner | None:
    """What reads a question's columns, if the header shows that it may have several.

    `details` has what else is said of each column. `way_out` tells how to read only the first.
    """
    places = matching_columns(expected.column, names)
    options = parts.named_for_options(names, details, expected)
    if not places:
        return Spread(options, names, expected, way_out=None) if options else None
    labels = [part.label for part in options if part.label is not None]
    if len(places) == 1 < len(labels) and expected.takes == "multi":
        if any(" " in part.option for part in options if not part.is_other):
            labels = [label for label in expected.labels if label not in labels]
        return WithJoined(places[0], Spread(options, names, expected, way_out), labels)
    run = parts.under_one_header(places[0], names, details, expected)
    # The name may be repeated over every option, as when merged cells are filled in.
    options_differ = len({part.option for part in run}) == len(run)
    if len(places) == 1 or (options_differ and {*places} <= {part.position for part in run}):
        return Spread(run, names, expected, way_out) if len(run) > 1 else None
    if any(details[p + 1] and parts.is_unnamed(names[p + 1]) for p in places if p + 1 < len(names)):
        find_column(expected.column, names)  # Each is spread as well, so this refuses them.
    return SameName(places, expected)


def cells_in(frame: Frame, expected: Expected) -> Any:
    """A question's cells in a DataFrame: its own column, or one that joins its several."""
    names = [str(name) for name in frame.names]
    way_out = "To read only its first column, drop the others."
    joiner = joiner_for(expected, names, [""] * len(names), way_out)
    if joiner is None or isinstance(joiner, SameName):
        return frame.cells(expected.column)
    columns = [as_column(frame.cells(names[position])) for position in joiner.positions]
    if len(set(map(len, columns))) > 1:
        raise InvalidValueError(
            f"The columns of {expected.column!r} have different lengths. Give each one cell for "
            "each person."
        )
    try:
        return joiner.join(columns, several=False)
    except RowError as error:
        raise InvalidValueError(f"At position {error.row}: {error}") from None
