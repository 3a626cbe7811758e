"""The Containerfile's steps, run under a folder that stands for the image. No image is built."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from collector.running import listening_url
from collector.samples import load, submissions, toml, upload

from deniable.collector.database import read_tallies

ROOT = Path(__file__).parents[2]


def steps(image):
    """Each instruction with its arguments, in which every absolute path is put under `image`."""
    text = (ROOT / "Containerfile").read_text("utf-8")
    text = re.sub(r'(?<=[ "=])/', lambda _: f"{image}/", text)
    return re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE)


def copy(*paths):
    *sources, target = paths
    Path(target).mkdir(parents=True, exist_ok=True)
    for source in (ROOT / name for name in sources):
        if source.is_dir():
            shutil.copytree(source, target, dirs_exist_ok=True)
        else:
            shutil.copy(source, target)


def run(command, user, site, environment):
    """Dependencies come from the tests' own environment, and the tests' user stands for `user`."""
    command = command.replace(f"chown {user} ", f"chown {os.getuid()} ")
    command = command.replace("pip install", f"pip install --no-deps --no-compile --target {site}")
    done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)
    if "No matching distribution found for hatchling" in done.stdout + done.stderr:
        pytest.skip("pip cannot get hatchling, so no wheel can be built")
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_its_steps_install_and_start_a_collector_that_stores_on_the_volume(tmp_path):
    every, site = steps(tmp_path), tmp_path / "site"
    last = dict(every)
    assert "/" not in last["FROM"]
    assert int(last["USER"]) > 0
    assert f"chown {last['USER']} {last['VOLUME']}" in last["RUN"]
    path = [site / "bin", Path(sys.executable).parent, os.defpath]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, path)), "PYTHONPATH": str(site)}
    for instruction, arguments in every:
        if instruction == "COPY":
            copy(*arguments.split())
        elif instruction == "RUN":
            run(arguments, last["USER"], site, environment)
        elif instruction == "ENV":
            environment.update([arguments.split("=")])
    assert (site / "bin" / "deniable").exists()
    survey, files = load(tmp_path, toml()), json.loads(last["CMD"])
    Path(files[0]).write_text(toml(), "utf-8")
    command = [*json.loads(last["ENTRYPOINT"]), *files, "--host", "127.0.0.1", "--port", "0"]
    with open(tmp_path / "log", "wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment, cwd=tmp_path)
    try:
        url = listening_url(process, tmp_path / "log")
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            assert client.get("/s/work").is_success
            assert upload(client, survey, submissions(survey, 3)).is_success
    finally:
        process.terminate()
        process.wait(60)
    assert read_tallies(f"{last['VOLUME']}/deniable.db", "work", None)[1]["sales"].n == 3
