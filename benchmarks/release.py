"""The memory and time of a shuffler's release, with two real processes on loopback.

    python benchmarks/release.py [--sizes 100000 1000000]

The survey has ten yes-no questions. Sealing ten million reports would take most of an hour, so one
pile is really sealed, and nine hold random bytes of the same length, which the collector skips.
Memory is each process's peak, and the shuffler restarts before the release.
It needs Linux, and about 3 GB of disk a million.
"""

import argparse
import base64
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import deniable as dn
from deniable.device.sealing import binding, seal

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.remove(str(Path(__file__).resolve().parent))  # Its collector.py would hide the tests'.
from collector.running import running
from shuffler.both import shuffling

SURVEY = 'id = "big"\ninvitations = false\n[shuffler]\nepsilon = 1\ncrowd = 1000\n' + "".join(
    f'[questions.q{place}]\ntype = "yes-no"\n' for place in range(10)
)
PATH = "/v1/surveys/big"
BATCH = 1000


def submission(survey, info):
    rows = {name: os.urandom(82) for name in survey.units}
    rows["q0"] = seal(survey.public_key, info, b"\1")
    reports = {name: base64.b64encode(row).decode() for name, row in rows.items()}
    return {"id": os.urandom(16).hex(), "reports": reports, "public_key": survey.public_key}


def peak(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def fill(shuffler, size):
    survey = dn.Survey.from_document(shuffler.public.get(PATH).json())
    info = binding(survey.fingerprint, "q0", None)
    for start in range(0, size, BATCH):
        made = [submission(survey, info) for _ in range(min(BATCH, size - start))]
        body = {"fingerprint": survey.fingerprint, "submissions": made}
        shuffler.public.post(f"{PATH}/reports", json=body).raise_for_status()


def release(size):
    """The peaks in MB, at the shuffler and at the collector."""
    with tempfile.TemporaryDirectory() as folder, running(folder, SURVEY) as collector:
        with shuffling(folder, collector.link("big")) as shuffler:
            fill(shuffler, size)
            print(f"{size:>9,}: intake, shuffler {peak(shuffler):.0f} MB", flush=True)
        with shuffling(folder, collector.link("big")) as shuffler:
            started = time.monotonic()
            shuffler.curator.post(f"{PATH}/close").raise_for_status()
            while "delivered" not in shuffler.curator.get(f"{PATH}/progress").text:
                time.sleep(0.5)
            seconds, peaks = time.monotonic() - started, (peak(shuffler), peak(collector))
        assert collector.curator.get(f"{PATH}/results").json()["questions"]["q0"]["n"] == size
    print(f"  release, {seconds:.0f} s: shuffler {peaks[0]:.0f} MB, collector {peaks[1]:.0f} MB")
    return peaks


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    small, large = map(release, parser.parse_args().sizes)
    print(f"Larger against smaller: {large[0] / small[0]:.2f} and {large[1] / small[1]:.2f}")
