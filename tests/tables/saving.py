"""The same rows in every format."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FORMATS = ["csv", "xlsx", "parquet", "jsonl"]
WITH_LABELS = ["sav", "dta"]  # Their names cannot be blank, or hold brackets or slashes.


def saved(folder, rows, kind="csv"):
    """`rows` has a line for each, with commas. Blank headers get the names that pandas gives."""
    top, *body = cells = list(csv.reader(rows.splitlines()))
    path = folder / f"answers.{kind}"
    names = [name or f"Unnamed: {place}" for place, name in enumerate(top)]
    columns = [[row[place] or None for row in body] for place in range(len(top))]
    if kind == "csv":
        path.write_text(rows, encoding="utf-8")
    elif kind == "xlsx":
        book = pytest.importorskip("openpyxl").Workbook()
        for row in cells:
            book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
        for place in range(1, len(top)):
            if not top[place] and top[place - 1]:
                end = next((p for p in range(place, len(top)) if top[p]), len(top))
                book.active.merge_cells(start_row=1, end_row=1, start_column=place, end_column=end)
        book.save(path)
    elif kind == "parquet":
        arrays = [pa.array(column, pa.string()) for column in columns]
        pq.write_table(pa.Table.from_arrays(arrays, names), path, row_group_size=2)
    elif kind == "jsonl":
        records = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        readstat = pytest.importorskip("pyreadstat")
        frame = pytest.importorskip("pandas").DataFrame(body, columns=names)
        (readstat.write_sav if kind == "sav" else readstat.write_dta)(frame, str(path))
    return path
