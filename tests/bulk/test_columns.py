import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import deniable as dn
from deniable.bulk.columns import Frame, as_column
from deniable.device import cells

MISSING = [None, np.nan, np.float32("nan"), Decimal("nan"), np.datetime64("NaT"), np.ma.masked]


@pytest.mark.parametrize("value", [*MISSING, pd.NA, pd.NaT, pa.scalar(None)], ids=repr)
def test_every_librarys_missing_value_is_none(value):
    assert cells.plain(value) is None


@pytest.mark.parametrize("expected", ["NA", 3, 2.5, True])
def test_every_librarys_scalar_is_pythons(expected):
    for value in (np.array([expected])[0], pa.scalar(expected), expected):
        assert (type(found := cells.plain(value)), found) == (type(expected), expected)


def test_an_array_is_not_taken_for_a_scalar():
    ticks = np.array([1])
    assert cells.plain(ticks) is ticks


def test_cells_need_only_the_standard_library():
    folder = str(Path(cells.__file__).parents[1])
    code = f"import sys; sys.path.append({folder!r}); import device.cells"
    subprocess.run([sys.executable, "-I", "-S", "-c", code], check=True)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (None, (True, True, True)),
        (" \u3000", (True, True, True)),
        ("n/a", (False, True, True)),
        ("None", (False, False, True)),
        ("no", (False, False, False)),
        (0, (False, False, False)),
    ],
)
def test_what_is_missing_in_text_among_undeclared_answers_and_among_declared_ones(cell, expected):
    undeclared = cells.is_missing_marker(cell, undeclared=True)
    assert (cells.is_blank(cell), undeclared, cells.is_missing_marker(cell)) == expected


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_every_kind_of_table_reads_alike(kind):
    frame = Frame(kind({"Job Title": ["a", None], "column_names": [1, 2]}))
    assert frame.names == ["Job Title", "column_names"]
    column = as_column(frame.cells(" job  title"))
    assert [column[0], column[1]] == ["a", None]
    with pytest.raises(dn.DeniableError, match="Did you mean 'Job Title'"):
        frame.find("job titel")


def test_what_is_no_table_is_refused():
    with pytest.raises(dn.DeniableError, match=r"must be a DataFrame.*got a list"):
        Frame([1, 2])
