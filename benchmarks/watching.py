"""What `netemu run --watch` costs a run. Run it on a quiet machine, with the extra `watch`.

Each case runs with and without the page, in turn. This process asks for all that a browser asks
for, as often, with a link chosen. CPU time is that of the command and all its processes, server
included, and times are the least of the rounds. The exit status is 1 if either rises by 5%.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

import netemu

CASES = {
    "sim-20": "--engine sim --topology exponential:20 --loss 10% --iterations 10000",
    "sim-200": "--engine sim --topology exponential:200 --loss 10% --iterations 400",
    "wall-20": "--clock wall --topology exponential:20 --latency 10ms --duration 40s",
}
ASK_EVERY = 0.7  # seconds, as in page.js
FILES = [path.name for path in Path(netemu.__file__).parent.glob("watch/static/*")]
TOLERANCE = 0.05


class Cost(NamedTuple):
    """In seconds."""

    cpu: float
    wall: float


def be_a_browser(address: str, command: "subprocess.Popen[str]") -> None:
    """Follow the page until the run is over."""

    def get(path: str) -> bytes:
        with build_opener(ProxyHandler({})).open(address + path) as response:
            return bytes(response.read())

    for name in [*FILES, "plotly.min.js"]:
        get(name)
    edition = rows = 0
    while True:
        state = json.loads(get(f"state?edition={edition}&rows={rows}"))
        if "curve" in state:
            if not state["running"]:
                return
            if not edition:
                get("graph")
            get("link?sender=0&receiver=1")
            curve = state["curve"]
            edition, rows = curve["edition"], curve["first"] + len(curve["columns"].get("time", ()))
        with suppress(subprocess.TimeoutExpired):
            command.wait(ASK_EVERY)


def cost(flags: str, *, watched: bool) -> Cost:
    """Of one run. Its time is its own, without the wait for the page's last question."""
    before = os.times()
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, "-m", "netemu", "run", *flags.split(), "--step=0.05", "--json"]
        line += ["--out", out, *(["--watch"] if watched else [])]
        pipe = subprocess.PIPE
        with subprocess.Popen(line, stdout=pipe, stderr=pipe, text=True) as command:
            assert command.stderr
            if watched:
                be_a_browser(command.stderr.readline().split()[-1], command)
            printed, _ = command.communicate()
    after = os.times()
    cpu = after.children_user + after.children_system
    cpu -= before.children_user + before.children_system
    return Cost(cpu, json.loads(printed)["wall_seconds"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("case        CPU (s)  watched    rise   time (s)  watched    rise")
    worst = 0.0
    for name in arguments.cases:
        rounds = [
            (cost(CASES[name], watched=False), cost(CASES[name], watched=True))
            for _ in range(arguments.rounds)
        ]
        line = f"{name:8}"
        for measure in Cost._fields:
            alone = min(getattr(one, measure) for one, _ in rounds)
            watched = min(getattr(one, measure) for _, one in rounds)
            worst = max(worst, watched / alone - 1)
            line += f"{alone:11.2f}{watched:9.2f}{watched / alone - 1:8.1%}"
        print(line, flush=True)
    return int(worst >= TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
