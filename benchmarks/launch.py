"""What a bundle adds to an app's launch and exit. Run: python benchmarks/launch.py

Apps run under `python -I -S`, with compiled files, or under Node, in turns.
Each figure is a median.
"""

import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import verdict

from deniable import Survey
from deniable.bundle.plan import checked_plan
from deniable.bundle.writing import write_bundle

SURVEY = Path(__file__).parents[1] / "examples" / "telemetry-cli" / "survey.toml"
CALLS = 't.start(); t.set("system", "linux"); t.add("runs", 1)'
COMMANDS = {
    "python": [sys.executable, "-I", "-S", "-c"],
    "js": ["node", "--input-type=module", "-e"],
}
APPS = {
    "python": f"import sys; sys.path.append('.'); import python as t; {CALLS}",
    "js": f"const t = await import('./js/index.js'); {CALLS}",
}
CLOCKS = {"python": "import time; time.time = lambda: {}\n", "js": "Date.now = () => 1000 * {};"}
WEEK = 7 * 86_400


def run(folder, code, target="python", state="state"):
    """CPU seconds and seconds on the clock, until the app has exited and its pipes are closed."""
    command = [shutil.which(COMMANDS[target][0]), *COMMANDS[target][1:], code]
    settings = {"XDG_STATE_HOME": os.path.join(folder, state), "DENIABLE_STRICT": "1"}
    before, start = cpu(), time.perf_counter()
    subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True)
    return cpu() - before, time.perf_counter() - start


def cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def install(folder, port):
    plan = checked_plan(Survey.load(SURVEY), f"http://127.0.0.1:{port}/s/tally", "t", "opt-out")
    for target in APPS:
        write_bundle(plan, target, Path(folder, target))
    run(folder, f"{APPS['python']}; import python.device.reporting, python.pinned")


def launch_ratio(folder):
    codes = APPS["python"], "import json, sqlite3"
    pairs = [[run(folder, code)[0] for code in codes] for _ in range(40)]
    return statistics.median(ours / plain for ours, plain in pairs)


def exit_delay(folder, target, name):
    """A launch with a round to send, against an app that does nothing: ms of CPU, and in all."""
    delays = []
    for device in range(9):
        state, app = f"{target}-{name}-{device}", APPS[target]
        run(folder, CLOCKS[target].format(time.time() - WEEK) + app, target, state)
        plain, ours = run(folder, "0", target), run(folder, app, target, state)
        delays.append((ours[0] - plain[0], ours[1] - plain[1]))
        time.sleep(0.5)  # The sender must not compete with the next launch.
    return [1000 * statistics.median(column) for column in zip(*delays, strict=True)]


def main():
    with tempfile.TemporaryDirectory() as folder, socket.socket() as collector:
        collector.bind(("127.0.0.1", 0))
        install(folder, collector.getsockname()[1])
        ratio = launch_ratio(folder)
        print(f"Launch CPU over `import json, sqlite3`: {ratio:.2f} (2: {verdict(ratio <= 2)})")
        for name in ("down", "hanging"):
            if name == "hanging":
                collector.listen(64)
            for target in APPS:
                used, delay = exit_delay(folder, target, name)
                figures = f"{delay:.0f} ms, of which CPU {used:.0f} (50: {verdict(delay < 50)})"
                print(f"Exit delay, {target}, collector {name}: {figures}")
        collector.close()
        time.sleep(0.5)  # That ends the senders.


if __name__ == "__main__":
    main()
