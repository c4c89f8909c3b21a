"""Each way to do the work once, in a fresh process, and the figures that it gives.

Start-up runs from the command to the first iteration, and the rate from there to the last.
"""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.bench import EXCESS, RATE, STARTUP, Bench, Failed, Figures
from benchmarks.launch import launch
from benchmarks.peers.task import Task, Vector

Judge = Callable[[Vector, int], float]  # from the agents' x and the iterations, to f − f*
NETEMU = Path(sys.executable).with_name("netemu")
_SCRIPT = "import json, sys, netemu; netemu.run(out=sys.argv[1], set=json.loads(sys.argv[2]))"
_ONLY_LOOPBACK = 'ip link set lo up && exec "$@"'
# Shared memory only, and ranks that yield the core while they wait: Open MPI's best on few cores.
_MPI_OPTIONS = (
    "--allow-run-as-root --oversubscribe --bind-to none "
    "--mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1"
)


def flags(settings: Mapping[str, Any]) -> list[str]:
    """The settings as a command line: a dotted key takes --set, and any other its own flag."""
    words = []
    for key, value in settings.items():
        if "." in key:
            words += ["--set", f"{key}={value}"]
        else:
            words += [f"--{key}", str(value)]
    return words


def netemu(
    bench: Bench,
    settings: Mapping[str, Any],
    *,
    python: bool = False,
    memory: bool = False,
    judge: Judge | None = None,
) -> Figures:
    """One run, by the command or from `python`. A `judge` fails it if it did not converge."""
    with bench.scratch() as out:
        script = [sys.executable, "-c", _SCRIPT, out, json.dumps(settings)]
        command = script if python else [NETEMU, "run", *flags(settings), "--out", out]
        ran = launch(command, bench.timeout, memory=memory)
        file = Path(out, "summary.json")
        summary = json.loads(file.read_bytes())
        if summary["status"] != "finished":
            raise Failed(f"{summary['status']}: {summary['reason']}")
        # The summary's own start-up leaves out the interpreter's. Count back from its writing.
        began = file.stat().st_mtime - (summary["wall_seconds"] - summary["startup_seconds"])
        figures = {
            RATE: summary["iterations_per_second"],
            STARTUP: began - ran.started,
        } | ran.figures
        if judge:
            with np.load(Path(out, "final.npz")) as final:
                figures[EXCESS] = judge(final["x"], summary["iterations"])
    return figures


def mpirun(bench: Bench, module: str, task: Task, judge: Judge | None = None) -> Figures:
    """`mpirun` listens on every interface, so it gets a network namespace with only loopback."""
    if not bench.peers.exists():
        raise Failed(f"{bench.peers} is missing; `make bench` installs the peers")
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", _ONLY_LOOPBACK, "sh"]
    ranks = ["mpirun", *_MPI_OPTIONS.split(), "-n", task.agents]
    program = [bench.peers, "-m", f"benchmarks.peers.{module}"]
    return _peer(bench, [*isolated, *ranks, *program], task, [], judge)


def bare_zmq(bench: Bench, loop: str, task: Task, judge: Judge | None = None) -> Figures:
    """One of the loops in peers/zmq_loop.py."""
    return _peer(bench, [sys.executable, "-m", "benchmarks.peers.zmq_loop"], task, [loop], judge)


def timed(bench: Bench, *command: object) -> Figures:
    """Any command, from its start to its exit."""
    return launch(command, bench.timeout).figures


def _peer(
    bench: Bench, program: Sequence[object], task: Task, rest: Sequence[str], judge: Judge | None
) -> Figures:
    with bench.scratch() as out:
        ran = launch([*program, json.dumps(task._replace(out=out)._asdict()), *rest], bench.timeout)
        agents = [dict(np.load(Path(out, f"{agent}.npz"))) for agent in range(task.agents)]
    began = min(float(agent["began"]) for agent in agents)
    ended = max(float(agent["ended"]) for agent in agents)
    figures = {RATE: task.iterations / (ended - began), STARTUP: began - ran.started} | ran.figures
    if judge:
        figures[EXCESS] = judge(np.array([agent["x"] for agent in agents]), task.iterations)
    return figures
