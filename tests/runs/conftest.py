import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest


class Command:
    """`netemu run` in a folder of its own, with a temporary folder of its own."""

    def __init__(self, folder, temp):
        self.folder = folder
        self.temp = temp
        self.started = []

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "netemu", "run", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(self.temp)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def __call__(self, *arguments):
        process = self.start(*arguments)
        process.out, process.err = process.communicate()
        return process

    def summary(self, out):
        return json.loads((self.folder / out / "summary.json").read_text())

    def rows(self, out):
        path = self.folder / out / "metrics.csv"
        return len(path.read_text().splitlines()) - 1 if path.exists() else 0

    def under_way(self, process, out, rows=3):
        """Wait for some metrics, and return every process of the run but the launcher."""
        while self.rows(out) < rows:
            assert process.poll() is None, process.communicate()
            time.sleep(0.02)
        return psutil.Process(process.pid).children(recursive=True)


@pytest.fixture
def command(tmp_path):
    with tempfile.TemporaryDirectory() as temp:
        command = Command(tmp_path, Path(temp))
        yield command
        for process in command.started:
            process.kill()
            process.communicate()
