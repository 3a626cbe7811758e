"""`Reports.from_bytes` takes bytes from whatever holds them, and never numbers."""

import array
import ctypes

import numpy as np
import pandas
import pyarrow as pa
import pytest

import deniable as dn

MECHANISM = dn.UnaryEncoding(16, epsilon=1)
ROWS = [b"\x01\x00", b"\x00\xff", b"\x00\x00"]
WHOLE = b"".join(ROWS)
HOLDERS = {
    "buffer": pa.py_buffer(WHOLE),
    "scalar": pa.scalar(WHOLE),
    "binary": pa.array(ROWS),
    "large": pa.array(ROWS, pa.large_binary()),
    "sliced": pa.array([b"no", *ROWS], pa.binary(2))[1:],
    "chunked": pa.chunked_array([ROWS[:1], ROWS[1:]]),
    "scalars": list(pa.array(ROWS)),
    "buffers": list(map(pa.py_buffer, ROWS)),
    "array": array.array("B", WHOLE),
    "ctypes": ctypes.create_string_buffer(WHOLE, len(WHOLE)),
    "wide view": memoryview(WHOLE).cast("H"),
    "fixed width": np.array(ROWS, "S2"),
    "series": pandas.Series(ROWS),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_any_holder_of_bytes_is_read(name):
    assert dn.Reports.from_bytes(MECHANISM, HOLDERS[name]).data.tobytes() == WHOLE


@pytest.mark.parametrize(
    "data",
    [
        pa.array([b"ab", None]),
        pa.array([b"a", b"bcd"]),
        pa.array(["ab"]),
        pa.scalar(None, pa.binary()),
        pa.py_buffer(b"abc"),
        array.array("H", [1]),
        np.ones((2, 2), np.int8),
        np.ones((2, 2), bool),
        "",
    ],
    ids=range(9),
)
def test_gaps_wrong_widths_and_numbers_are_refused(data):
    with pytest.raises(dn.DeniableError, match="bytes"):
        dn.Reports.from_bytes(MECHANISM, data)
