"""Dask, on a real scheduler on the loopback address with two worker processes."""

import logging
import os
import signal
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reports.samples import (
    ASK_ONE,
    REPEATED,
    WITH_AGE,
    WORK,
    answers,
    assert_refused,
    parse_survey,
    parsed,
    submissions,
    tallies,
)
from support import joint, unprotected

import deniable as dn
from deniable import cluster
from deniable.cluster import scheduling
from deniable.cluster.answers import reduce_table
from deniable.reports import writer as report_file
from deniable.reports.reader import ReportFile

pytestmark = pytest.mark.usefixtures("folder")
ROWS = 2000


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def frame():
    return dd.from_pandas(pd.DataFrame(answers(ROWS)), npartitions=10)


def write_parts(table):
    os.mkdir("lake")
    pq.write_table(pa.table(table)[:1200], "lake/part-2.parquet", row_group_size=150)
    pq.write_table(pa.table(table)[:0], "lake/part-3.parquet")
    pq.write_table(pa.table(table)[1200:], "lake/part-10.parquet", row_group_size=400)


def test_a_folders_values_reach_the_workers_as_written(client):
    for code in ("007", "120"):
        os.makedirs(f"lake/zip={code}")
        pq.write_table(pa.table(answers(3)), f"lake/zip={code}/0.parquet")
    cluster.randomize("lake", parse_survey(WORK), "out.parquet", keep="zip", scheduler=client)
    assert pq.read_table("out.parquet")["zip"].to_pylist() == ["007"] * 3 + ["120"] * 3


def test_a_delta_lake_is_refused_for_answers_and_for_reports(client):
    write_parts(answers(ROWS))
    os.mkdir("lake/_delta_log")
    with pytest.raises(dn.DeniableError, match="Delta Lake"):
        cluster.randomize("lake", parse_survey(WORK), "out.parquet", scheduler=client)
    with pytest.raises(dn.DeniableError, match="Delta Lake"):
        cluster.aggregate("lake", scheduler=client)
    with pytest.raises(dn.DeniableError, match="Delta Lake"):
        dn.estimate("lake")


@pytest.mark.parametrize("kind", ["frame", "paths"])
def test_every_person_has_one_report_in_order(client, frame, kind):
    table = answers(ROWS)
    write_parts(table)
    source = frame if kind == "frame" else "lake"
    assert (
        cluster.randomize(source, parse_survey(WITH_AGE), "r", keep="id", scheduler=client) == ROWS
    )
    read = dn.read_reports("r")
    assert read.to_pandas()["id"].tolist() == table["id"]
    assert read["age"].decode().tolist() == table["age"]
    assert abs(np.mean(read["sales"].decode() == table["sales"]) - 0.75) < 0.063  # 6.5 errors.
    assert ReportFile("r").group_sizes == [ROWS]  # Partitions may be cut by the answers' lengths.


@pytest.mark.parametrize("text", [WORK, ASK_ONE], ids=["all", "one"])
def test_the_tally_equals_the_one_machine_tally(client, monkeypatch, text):
    monkeypatch.setattr(report_file, "_MOST_GROUP_ROWS", 100)
    os.mkdir("parts")
    parts = [submissions(text, 600, seed) for seed in (1, 2)]
    for place, part in enumerate(parts):
        dn.write_reports(part, f"parts/{place}.parquet")
    expected = {name: sum(tallies(part)[name] for part in parts) for name in parts[0]}
    assert cluster.aggregate("parts", scheduler=client) == expected
    rows = dd.read_parquet("parts", dtype_backend="pyarrow")
    from_frame = cluster.aggregate(rows, source="parts", scheduler=client)
    assert from_frame == expected
    assert from_frame["job"].simulated
    with pytest.raises(dn.DeniableError, match="hold the same reports"):
        cluster.aggregate(["parts", "parts/1.parquet"], scheduler=client)


def test_lists_of_unprotected_answers_add_up_across_workers(client, monkeypatch):
    monkeypatch.setattr(report_file, "_MOST_GROUP_ROWS", 200)
    write_parts(unprotected.table(ROWS))
    cluster.randomize("lake", unprotected.SURVEY, "r.parquet", scheduler=client)
    expected = tallies(dn.Survey.load(unprotected.SURVEY).randomize(unprotected.table(ROWS)))
    found = cluster.aggregate("r.parquet", scheduler=client)
    assert all(found[name] == expected[name] for name in unprotected.EXPOSED)


def test_a_frame_of_reports_can_be_filtered_however_it_was_read(client, frame):
    cluster.randomize(frame, "survey.toml", "r.parquet", keep="region", scheduler=client)
    job = dn.read_reports("r.parquet")["job"]
    expected = job.mechanism.aggregate(job[np.array(answers(ROWS)["region"]) == "North"])
    rows = dd.read_parquet("r.parquet")
    north = rows[rows["region"] == "North"]
    assert cluster.aggregate(north, source="r.parquet", scheduler=client)["job"] == expected
    with pytest.raises(dn.DeniableError, match="source="):
        cluster.aggregate(north, scheduler=client)
    with pytest.raises(dn.DeniableError, match="does not hold 1-byte reports"):
        cluster.aggregate(north.assign(job=north["region"]), source="r.parquet", scheduler=client)


@pytest.mark.parametrize("seed", [None, 7])
def test_partitions_and_runs_draw_independent_noise(client, seed):
    same = pd.DataFrame({"sales": [True] * 1000, "Occupation": "Tech"})
    frame = dd.from_pandas(pd.concat([same] * 6, ignore_index=True), npartitions=6)
    for name in "ab":
        cluster.randomize(frame, "survey.toml", name, scheduler=client, insecure_seed=seed)
    a, b = (dn.read_reports(name)["job"].decode()[:, 0].reshape(6, 1000) for name in "ab")
    assert np.array_equal(a, b) == (seed is not None)
    correlations = np.corrcoef(a if seed else np.vstack([a, b]))
    assert np.abs(np.triu(correlations, 1)).max() < 0.24  # 7.5 standard errors.


def test_both_workers_draw_and_their_noise_differs(client):
    pq.write_table(pa.table({"x": range(6)}), "x.parquet", row_group_size=1)

    def draw(file, source, row_groups):
        # Neither goes on until the other has started, so both must take a partition.
        me, others = distributed.get_worker().address, list(distributed.get_client().nthreads())
        distributed.Event(f"started {me}").set()
        assert all(distributed.Event(f"started {other}").wait(60) for other in others)
        return [(os.getpid(), source.draw(16).tobytes())]

    drawn = reduce_table(client, "x.parquet", draw, lambda a, b: a + b)
    assert [len(set(values)) for values in zip(*drawn, strict=True)] == [2, 6]


def test_tallies_merge_in_a_tree(client):
    def depth(partition, index):
        return scheduling.Done(0, 1)

    deepest = scheduling.Cluster(client).reduce(depth, range(24), lambda a, b: max(a, b) + 1)
    assert deepest == 9  # Folds of eight, then one of three. A chain would take 23 steps.


def test_a_bad_answer_publishes_nothing_and_is_named_only_by_its_place(client):
    table = answers(ROWS)
    table["Occupation"][-1] = "Spy"
    frame, before = dd.from_pandas(pd.DataFrame(table), npartitions=10), os.listdir()
    with pytest.raises(dn.DeniableError, match="Partition 9, position 199") as caught:
        cluster.randomize(frame, "survey.toml", "r", scheduler=client)
    assert "Spy" not in str(caught.value)
    assert os.listdir() == before


def test_the_commands_take_a_scheduler(client, randomize, deniable):
    table, on_cluster = answers(ROWS), ("--scheduler", client.scheduler.address)
    write_parts(table | {"Occupation": sorted(table["Occupation"])})
    assert (
        "sorted by the answer to 'job'" in randomize(*on_cluster, "--keep=region", table="lake").err
    )
    command = ("estimate", "reports.parquet", "--by", "region", "--format", "json")
    document = parsed(deniable(*command, *on_cluster))
    assert document == parsed(deniable(*command))
    assert document["questions"]["job"]["n"] == ROWS
    assert_refused(randomize(*on_cluster, output="other"), "Only Parquet")
    pq.write_table(pa.table({"sales": ["no"], "Occupation": ["Sails"]}), "lake/part-11.parquet")
    assert_refused(randomize(*on_cluster, table="lake", output="other"), "part-11", "'Sails'")


@pytest.mark.parametrize(
    ("flags", "name"),
    [(["--column", "Occupation", "--epsilon", 2], "Occupation"), (["--survey=survey.toml"], "job")],
    ids=["column", "survey"],
)
def test_simulate_sees_the_same_truth_on_a_scheduler(client, deniable, flags, name):
    table = answers(ROWS)
    write_parts(table)
    on_cluster = ("--scheduler", client.scheduler.address, "--format", "json")
    entry = parsed(deniable("simulate", "lake", *flags, *on_cluster))["questions"][name]
    truth = {row["category"]: row["true_count"] for row in entry["estimates"]}
    assert (entry["n"], truth) == (ROWS, Counter(table["Occupation"]))
    for row in entry["estimates"]:
        assert abs(row["share"] - row["true_count"] / ROWS) < 7 * row["standard_error"]


def test_tables_are_the_same_on_a_scheduler(client, deniable):
    write_parts(table := joint.answers(ROWS))
    Path("s.toml").write_text(joint.text([["job", "sex"]], "one", 10, joint.SITE))
    source, on_cluster = ("lake", "--survey=s.toml"), ("--scheduler", client.scheduler.address)
    assert deniable("randomize", *source, "-o", "r", *on_cluster).status == 0
    command = ("estimate", "r", "--by", "site", "--format", "json")
    document = parsed(deniable(*command, *on_cluster))
    assert document == parsed(deniable(*command))
    trial = parsed(deniable("simulate", *source, *on_cluster, "--format", "json"))
    real, simulated = (each["tables"]["job+sex"] for each in (document, trial))
    truth = Counter(zip(table["job"].tolist(), table["sex"].tolist(), strict=True))
    for row, beside in zip(real["estimates"], simulated["estimates"], strict=True):
        share = truth[tuple(row["category"])] / ROWS
        assert beside["true_count"] / simulated["n"] == pytest.approx(share)
        assert abs(row["share"] - share) < 0.13  # Seven standard errors.


def test_a_scheduler_that_does_not_answer_is_a_clear_error(deniable, monkeypatch):
    monkeypatch.setattr(scheduling, "_CONNECT_SECONDS", 0.2)
    dn.write_reports(submissions(), "r")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert_refused(deniable("estimate", "r", "--scheduler", address), "Cannot reach", address)


def test_with_no_scheduler_it_runs_here_and_keeps_every_guard(frame):
    assert cluster.randomize(frame, "survey.toml", "r") == ROWS
    assert cluster.aggregate("r") == tallies(dn.read_reports("r"))
    write_parts(answers(ROWS))
    for arguments, keywords, message in [
        ((frame, "survey.toml", "r"), {}, "force=True"),
        ((frame, "survey.toml", "new"), {"keep": ["occupation"]}, "cannot be kept"),
        ((frame, parse_survey(REPEATED), "new"), {}, "needs a memory"),
        ((frame.head(), "survey.toml", "new"), {}, "Dask DataFrame"),
        ((frame[frame["age"] == "none"], "survey.toml", "new"), {}, "no rows"),
        ((["lake", "lake/part-2.parquet"], "survey.toml", "new"), {}, "report twice"),
        (("lake", "survey.toml", "lake/part-2.parquet"), {"force": True}, "is an input"),
    ]:
        with pytest.raises(dn.DeniableError, match=message):
            cluster.randomize(*arguments, **keywords)
    assert not Path("new").exists()


def run_and_kill(client, frame, log, call):
    """Call with a frame whose first partition waits, and kill the worker that has done the rest.

    Returns the result, and how many partitions were computed more than once.
    """
    client.wait_for_workers(2, timeout=120)
    count, name = frame.npartitions, log.parent.name

    def watched(part, partition_info=None):
        number = partition_info["number"]
        with open(log, "a") as file:
            file.write(f"{number} {os.getpid()}\n")
        if len({line.split()[0] for line in log.read_text().splitlines()}) == count:
            distributed.Event(f"started {name}").set()
        if number == 0:
            distributed.secede()  # Or its worker would sit on other partitions too.
            assert distributed.Event(f"killed {name}").wait(120)
            distributed.rejoin()
        return part

    with ThreadPoolExecutor(1) as threads:
        result = threads.submit(call, frame.map_partitions(watched, meta=frame._meta))
        try:
            assert distributed.Event(f"started {name}", client).wait(120)
            pids = [int(line.split()[1]) for line in log.read_text().splitlines()]
            os.kill(max(pids, key=pids.count), signal.SIGKILL)
        finally:
            distributed.Event(f"killed {name}", client).set()
        return result.result(240), len(log.read_text().splitlines()) - count


def test_killing_a_worker_loses_and_doubles_nothing(client, frame, folder):
    def randomize(watched):
        return cluster.randomize(watched, "survey.toml", "r.parquet", keep="id", scheduler=client)

    rows, recomputed = run_and_kill(client, frame, folder / "log", randomize)
    assert (rows, recomputed > 0) == (ROWS, True)
    read = dn.read_reports("r.parquet")
    assert read.to_pandas()["id"].tolist() == answers(ROWS)["id"]
    assert sorted(os.listdir()) == ["answers.csv", "log", "r.parquet", "survey.toml"]


def test_killing_a_worker_leaves_the_tally_exact(client, folder):
    reports = submissions(rows=ROWS)
    dn.write_reports(reports, "r.parquet")
    frame = dd.from_pandas(pd.read_parquet("r.parquet", dtype_backend="pyarrow"), npartitions=10)

    def aggregate(watched):
        return cluster.aggregate(watched, source="r.parquet", scheduler=client)

    total, recomputed = run_and_kill(client, frame, folder / "log", aggregate)
    assert (total, recomputed > 0) == (tallies(reports), True)
