"""`Memory`: what it keeps, what it counts, and what it refuses."""

import multiprocessing
import pickle
import shutil
import sqlite3
import stat
import sys
import uuid
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deniable as dn

# With no fresh noise, a report is the remembered row, and two rows agree by chance once in 1e27.
PLAIN = dn.Repeated(128, epsilon=1, permanent_epsilon=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "private" / "memory.sqlite3"


def row(memory, answer=0, respondent=None, **options):
    return PLAIN.randomize(answer, memory=memory, respondents=respondent, **options).data.tobytes()


def test_it_survives_restarts_and_pickling_and_is_private(path):
    first = row(dn.Memory(path))
    assert row(dn.Memory(path)) == row(pickle.loads(pickle.dumps(dn.Memory(path)))) == first
    assert row(dn.Memory(path), 1) != first != row(dn.Memory(path), 0, "bob")
    if sys.platform != "win32":
        assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]


def test_one_person_is_found_however_their_id_is_typed(path):
    memory, name = dn.Memory(path), uuid.uuid4()
    spellings = [7, "7", " 7", 7.0, np.int8(7), pd.Series([7]), ["7"]]
    assert len({row(memory, 0, spelling) for spelling in spellings}) == 1
    assert row(memory, 0, "007") != row(memory, 0, 7)
    assert row(memory, 0, name) == row(memory, 0, str(name))


def test_rows_follow_their_people_through_any_order(path):
    memory, people = dn.Memory(path), np.arange(2000)
    first = PLAIN.randomize(people % 5, memory=memory, respondents=people)
    later = people[::-3]
    assert PLAIN.randomize(later % 5, memory=memory, respondents=later) == first[later]


@pytest.mark.parametrize(
    ("respondents", "message"),
    [
        (None, "Pass respondents="),
        (["secret"], "3 answers and 1 respondent"),
        (["secret", None, "b"], "position 1 has no usable"),
        (["secret", "b", " "], "position 2 has no usable"),
        ([1.0, 2.0**60, 3.0], "position 1 has no usable"),
        (["secret", object(), "b"], "position 1 has no usable"),
        (["secret", "b", "secret"], "position 2 has the same respondent"),
    ],
)
def test_bad_respondents_are_refused_unquoted(path, respondents, message):
    with pytest.raises(dn.DeniableError, match=message) as caught:
        PLAIN.randomize([0, 1, 2], memory=dn.Memory(path), respondents=respondents)
    assert "secret" not in str(caught.value)


def test_the_lifetime_cost_grows_with_each_distinct_answer(path):
    memory, mechanism = dn.Memory(path), dn.Repeated(5, epsilon=1, permanent_epsilon=2)
    assert (memory.cost().one_report, memory.cost().lifetime) == (0, 0)
    lifetimes = []
    for answer in (0, 0, 1, 0, 2):
        mechanism.randomize(answer, memory=memory, question="page")
        lifetimes.append(memory.cost().lifetime)
    assert lifetimes == pytest.approx([2, 2, 4, 4, 6])
    assert memory.cost().one_report == mechanism.epsilon
    assert repr(memory.cost()).splitlines()[-1].split() == ["page", "1", "2", "3", "6"]


def test_it_stops_at_the_budget_whole_or_not_at_all(path):
    memory, people = dn.Memory(path, lifetime_budget=2), ["ann", "bob", "cy"]
    for answers in ([0, 0, 0], [0, 1, 1]):
        before = PLAIN.randomize(answers, memory=memory, respondents=people)
    with pytest.raises(dn.DeniableError, match=r"position 1 .* budget of 2, as would 1 more") as e:
        PLAIN.randomize([5, 2, 3], memory=memory, respondents=people)
    assert e.value.positions == pickle.loads(pickle.dumps(e.value)).positions == (1, 2)
    assert memory.cost("ann").lifetime == PLAIN.epsilon
    lowered = dn.Memory(path, lifetime_budget=0.5)
    assert PLAIN.randomize([0, 1, 1], memory=lowered, respondents=people) == before


def test_changed_parameters_do_not_reset_what_was_spent(path):
    memory = dn.Memory(path, lifetime_budget=5)
    dn.Repeated(3, epsilon=1, permanent_epsilon=2).randomize(0, memory=memory)
    dn.Repeated(4, epsilon=1, permanent_epsilon=2).randomize(0, memory=memory)
    with pytest.raises(dn.DeniableError, match="lifetime budget"):
        dn.Repeated(3, epsilon=0.5, permanent_epsilon=2).randomize(0, memory=memory)


def test_seeded_and_real_noise_never_share_a_file(path, tmp_path):
    real, simulated = dn.Memory(path), dn.Memory(tmp_path / "simulated")
    row(real)
    before = path.read_bytes()
    with pytest.raises(dn.DeniableError, match="takes no insecure_seed"):
        row(real, 1, "bob", insecure_seed=1)
    assert path.read_bytes() == before
    assert PLAIN.randomize(0, memory=simulated, insecure_seed=1).simulated
    with pytest.raises(dn.DeniableError, match="filled with insecure_seed"):
        row(simulated, 1, "bob")


def _try_answers(path):
    memory, rows = dn.Memory(path, lifetime_budget=4), {}
    for answer in np.random.default_rng().permutation(8).tolist():
        try:
            rows[answer] = row(memory, answer)
        except dn.DeniableError as error:
            if "lifetime budget" not in str(error):
                raise
    return rows


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_racing_threads_and_processes_agree_and_stay_within_the_budget(path):
    method = "fork" if "fork" in multiprocessing.get_all_start_methods() else "spawn"
    with (
        ProcessPoolExecutor(3, multiprocessing.get_context(method)) as processes,
        ThreadPoolExecutor(3) as threads,
    ):
        jobs = [pool.submit(_try_answers, path) for pool in [processes] * 3 + [threads] * 3]
    assert len(jobs[0].result()) == 4
    assert all(job.result() == jobs[0].result() for job in jobs)


def test_no_report_is_returned_unless_its_row_is_stored(path, monkeypatch):
    memory, connect = dn.Memory(path), sqlite3.connect

    def connect_to_a_full_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_to_a_full_disk)
    with pytest.raises(dn.DeniableError, match="disk is full"):
        PLAIN.randomize([0] * 1000, memory=memory, respondents=range(1000))
    assert memory.cost(0).lifetime == 0
    path.unlink()
    with pytest.raises(dn.DeniableError, match="Cannot use the memory file"):
        row(memory)


def test_other_files_are_refused_and_left_alone(tmp_path):
    (tmp_path / "text").write_text("name,answer\n" * 100)
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        database.execute("CREATE TABLE theirs (x)")
    for name in ("text", "database"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(dn.DeniableError, match="is not a memory file"):
            dn.Memory(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
    for bad in (":memory:", "", None, tmp_path, tmp_path / "text" / "below"):
        with pytest.raises(dn.DeniableError, match="file"):
            dn.Memory(bad)


def test_version_1_is_read_and_a_newer_one_is_refused(tmp_path):
    sample = Path(__file__).parents[1] / "fixtures" / "repeated" / "memory-v1.sqlite3"
    memory = dn.Memory(shutil.copy(sample, tmp_path))
    page = dn.Repeated(64, epsilon=1, permanent_epsilon=1)
    reports = page.randomize([5, 9], memory=memory, respondents=["ann", 7], question="page")
    assert reports.data.tobytes().hex() == "46021682a06b000100ca1458910f0106"
    tools = dn.Repeated(100, epsilon=8, permanent_epsilon=8, multi=True)
    reports = tools.randomize({1, 2}, memory=memory, respondents="ann", question="tools")
    assert reports.data.tobytes().hex() == "32909ca4"
    assert memory.cost("ann").lifetime == pytest.approx(9)
    with closing(sqlite3.connect(memory.path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(dn.DeniableError, match=r"format version 2.*Upgrade"):
        memory.cost()
