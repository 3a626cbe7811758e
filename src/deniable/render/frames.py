"""DataFrames in which each column has one type, as Parquet, sorting and plotting need."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from deniable.system.extras import require


def of_one_type(labels: Iterable[Any]) -> list[Any]:
    """The labels as they are, or as the text of a CSV file if their types differ."""
    labels = list(labels)
    kinds = {np.dtype(kind).kind for kind in set(map(type, labels)) - {type(None)}}
    if len(kinds) < 2 or kinds <= set("iuf"):
        return labels
    return [None if label is None else str(label) for label in labels]


def frame_of(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> Any:
    """A column for each key of any row. Without rows, the frame has `columns`."""
    names = dict.fromkeys(name for row in rows for name in row) or columns
    values = {name: of_one_type(row.get(name) for row in rows) for name in names}
    return require("pandas", "analysis").DataFrame(values)
