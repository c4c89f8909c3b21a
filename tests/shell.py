"""Commands in the background, and what tests ask of them and of the run folders they write."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pytest


class Shell:
    """It starts commands in one folder, and ends those that are still running.

    They have a temporary folder of their own, `temp`, which shows what they leave behind.
    """

    def __init__(self, folder, temp):
        self.folder = folder
        self.temp = temp
        self.started = []

    def start(self, *command, env=None, **options):
        """Each leads a process group. `options` are those of Popen."""
        usual = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(self.temp)} | (env or {}),
            text=True,
            **usual | options,
        )
        self.started.append(process)
        return process

    def netemu(self, *arguments, within=(), **options):
        return self.start(*within, sys.executable, "-m", "netemu", *arguments, **options)

    def run(self, *arguments):
        """`netemu run` to its end. What it printed is in the process's `out` and `err`."""
        process = self.netemu("run", *arguments)
        process.out, process.err = process.communicate()
        return process

    def summary(self, out="run"):
        return json.loads((self.folder / out / "summary.json").read_text())

    def x(self, path="run/final.npz"):
        with np.load(self.folder / path) as arrays:
            return arrays["x"]

    def pids(self, out="run"):
        return json.loads((self.folder / out / "pids.json").read_text())

    def has_event(self, text):
        return text in (self.folder / "run/events.csv").read_text()

    def rows(self, out="run"):
        path = self.folder / out / "metrics.csv"
        return len(path.read_text().splitlines()[1:]) if path.exists() else 0

    def await_rows(self, process, count=3, out="run"):
        """Wait for some metrics, and return every process that this one has started."""

        def enough():
            assert process.poll() is None, process.communicate()
            return self.rows(out) >= count

        until(enough)
        return psutil.Process(process.pid).children(recursive=True)

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdout, process.stderr)):
                pipe.close()


@pytest.fixture
def shell(tmp_path):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temp:
        shell = Shell(tmp_path, Path(temp))
        yield shell
        shell.close()


def flags(**settings):
    return [f"--{key}={value}" for key, value in settings.items()]


def ends(process, status=0):
    """What it printed, on standard output and then on standard error."""
    said = "".join(process.communicate())
    assert process.returncode == status, said
    return said


def until(condition, limit=150):
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def alive(processes):
    def lives(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(lives, processes))
