"""What the reader's tests share."""

from dataclasses import dataclass

import pytest

from deniable import DeniableError
from deniable.tables import Expected, ReadOptions, open_table

JOBS = ["Sales", "None", "営業", "Sales", "", "007", "None", "Sales"]
CLEAN = "id,job\n" + "".join(f"{number},{job}\n" for number, job in enumerate(JOBS, 1))


@dataclass
class Read:
    names: list
    cells: list
    places: list
    notes: list
    decimal: str | None

    @property
    def noted(self):
        return "\n".join(self.notes)


def read(path, column="job", *, labels=(), wording=(), **options):
    """One column of a file, with each row's place."""
    notes, cells, places = [], [], []
    expected = [Expected(column, "".join(wording), labels)]
    with open_table(
        path, [column], ReadOptions(**options), notes.append, expected=expected
    ) as table:
        for batch in table:
            found = batch.column(column)
            assert len(found) == len(batch) == len(batch.arrow(column)) > 0
            cells += [found[row] for row in range(len(batch))]
            places += map(batch.place, range(len(batch)))
    return Read(table.names, cells, places, notes, found.decimal)


def refusal(path, column="job", **options):
    with pytest.raises(DeniableError) as caught:
        read(path, column, **options)
    assert str(caught.value).startswith(f"{path}: ")
    return str(caught.value)
