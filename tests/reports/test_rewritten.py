"""Report files that another tool has read and written again, with their metadata."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reports.samples import ASK_ONE, WORK, answers, parse_survey

import deniable as dn
from deniable import cluster

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture(params=[WORK, ASK_ONE], ids=["all", "one"])
def table(request):
    pq.write_table(pa.table(answers(50)), "answers.parquet")
    cluster.randomize("answers.parquet", parse_survey(request.param), "r.parquet", keep="region")
    return pq.read_table("r.parquet")


def figures(path):
    return dn.estimate(path, by="region").to_dict()


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"])
def test_another_encoding_gives_the_same_figures(table, encoding):
    encodings = {"sales": encoding, "job": encoding, "region": "DELTA_LENGTH_BYTE_ARRAY"}
    pq.write_table(table, "new", use_dictionary=False, column_encoding=encodings, compression="lz4")
    assert figures("new") == figures("r.parquet")


def test_a_tool_without_fixed_widths_gives_the_same_figures(table):
    metadata = {"deniable": table.schema.metadata[b"deniable"].decode()}
    pl.read_parquet("r.parquet").write_parquet("new", metadata=metadata)
    assert figures("new") == figures("r.parquet")


def test_a_report_of_another_width_is_refused(table):
    jobs = [job and job + b"\0" for job in table["job"].to_pylist()]
    pq.write_table(table.set_column(1, "job", pa.array(jobs)), "new")
    with pytest.raises(dn.DeniableError, match="'job' does not hold 1-byte reports"):
        dn.estimate("new")


def test_lost_metadata_is_named(table):
    pl.read_parquet("r.parquet").write_parquet("new")
    with pytest.raises(dn.DeniableError, match="dropped its metadata"):
        dn.estimate("new")
