"""Reading a table's column of reports as the codes of their categories."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.analysis.data import CellError, number_in
from deniable.bulk.columns import Column
from deniable.bulk.encoders import CategoryEncoder
from deniable.bulk.groups import group_order
from deniable.device.cells import cell_text, is_missing_marker
from deniable.device.domains.categories import Categories
from deniable.device.errors import DeniableError, InvalidValueError, listing
from deniable.survey.cell_readers import CellReader, YesNoReader

_RECODE = (
    "Recode the column to 1 for yes, 0 for no and empty for neither, or give the command "
    "its codes, as in --yes 1 --no 2 --missing 9."
)
_MOST_CODES = 5  # Yes, no, and three ways not to answer.


def read_codes(name: str, column: Column, categories: Categories) -> NDArray[np.int16]:
    """Each cell's category, or -1 if it is empty. `missing` and `other` never take a report."""
    values, indices = column.dictionary()
    reader = (YesNoReader if categories.are_yes_no else CellReader)(
        CategoryEncoder(categories).interpret
    )
    meanings = reader.read(replace(column, values=values, indices=indices)).values
    if doubt := reader.doubt():
        raise InvalidValueError(f"The column {name!r} {doubt.why.problem}. {_RECODE}")
    codes = [-1 if meaning is None else categories.find(meaning) for meaning in meanings]
    position = Column(values, indices).first_position([code is None for code in codes])
    if position is not None:
        used = [values[index] for index in np.unique(indices)]
        raise _unreadable(name, position, used, categories)
    return np.array([code or 0 for code in codes], np.int16)[indices]


def _unreadable(name: str, position: int, used: list[Any], categories: Categories) -> DeniableError:
    if not categories.are_yes_no:
        problem = f"the answer is not one of {listing(categories.labels)}. Correct it."
        return CellError(name, position, problem)
    fix = _RECODE
    given = [value for value in used if not is_missing_marker(value)]
    found = {number_in(value, None) for value in given}
    # Beside 1 and 2, a code for no answer is negative or well above them, as 9 or 99 is.
    if 2 in found and found.isdisjoint({0, 3, 4, 5}) and len(given) <= _MOST_CODES:
        return InvalidValueError(
            f"The answers in {name!r} seem to be coded 1/2, and either could mean yes. {fix}"
        )
    if len(given) > 2:
        shown = listing(sorted((cell_text(value)[:30] for value in given), key=group_order), 8)
        fix = (
            f"The design is for two answers, and the column has {len(given):,} different values: "
            f"{shown}. Check that it is the right one. {fix}"
        )
    return CellError(name, position, f"the answer is neither yes nor no. {fix}")
