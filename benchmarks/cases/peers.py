"""The cases that run netemu beside something else."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from benchmarks.bench import EXCESS, RATE, STARTUP, TOTAL, Bench, Case, Contender, Target
from benchmarks.contenders import NETEMU, Judge, bare_zmq, mpirun, netemu, timed
from benchmarks.peers.task import Task
from benchmarks.workload import (
    AGENTS,
    BATCH,
    DIMENSION,
    ITERATIONS,
    L2,
    STEP,
    Workload,
    make_workload,
)

_SAME = ", same gradient"  # the peer calls netemu's gradient code, so only the rest differs
_OWN = ", own gradient"


def headline(bench: Bench) -> Case:
    """Both engines beside DISROPT, an mpi4py loop and a bare pyzmq loop."""
    rows, iterations = make_workload(bench.folder, bench.a9a), bench.scaled(ITERATIONS)
    contenders = _ours(bench, rows.settings(iterations), rows.excess)
    for ending, gradient in ((_SAME, "same"), (_OWN, "own")):
        task = _task(rows, iterations, gradient)
        brief = task._replace(iterations=bench.scaled(ITERATIONS // 5))  # DISROPT is slow
        contenders |= {
            f"mpi4py{ending}": partial(mpirun, bench, "mpi_loop", task, rows.excess),
            f"DISROPT{ending}": partial(mpirun, bench, "disropt_tracking", brief, rows.excess),
            f"pyzmq{ending}": partial(bare_zmq, bench, "track", task, rows.excess),
        }
    idle = _task(rows, iterations, "none")
    contenders["pyzmq, no gradient"] = partial(bare_zmq, bench, "track", idle)
    targets = [
        Target(RATE, "processes", f"mpi4py{_SAME}"),
        Target(RATE, "processes", f"DISROPT{_SAME}"),
        Target(RATE, "processes", f"pyzmq{_SAME}", least=0.85),
        *(Target(RATE, "sim", f"{peer}{_SAME}") for peer in ("mpi4py", "DISROPT", "pyzmq")),
        Target(RATE, "processes", f"mpi4py{_OWN}", least=1.5),
        Target(RATE, "processes", f"DISROPT{_OWN}", least=9),
        Target(RATE, "processes", f"pyzmq{_OWN}"),
        Target(RATE, "sim", f"mpi4py{_OWN}", least=1.5),
        *(Target(RATE, f"{engine}, Python", engine) for engine in bench.engines),
        Target(STARTUP, "processes", f"mpi4py{_OWN}", most=1),
    ]
    title = f"dsgt on cycle:{AGENTS}, {rows.name}, batch {BATCH}, {iterations:,} iterations"
    return Case(title, contenders, targets)


def lossy(bench: Bench) -> Case:
    """10% loss and the automatic step, beside the bare pyzmq loop."""
    rows, iterations = make_workload(bench.folder, bench.a9a), bench.scaled(ITERATIONS)
    settings = rows.settings(iterations) | {"loss": 0.1, "step": "auto"}
    if bench.a9a:
        settings |= {"data": str(bench.a9a), "split": "iid"}
    contenders = _ours(bench, settings, rows.mean_excess)
    task = _task(rows, iterations, "same")
    contenders[f"pyzmq{_SAME}"] = partial(bare_zmq, bench, "track", task, rows.mean_excess)
    ways = ("processes", "processes, Python")
    targets = [Target(RATE, way, f"pyzmq{_SAME}", least=0.5) for way in ways]
    targets.append(Target(EXCESS, "processes", most=1e-3))
    return Case(f"dsgt on {rows.name} with 10% loss and the automatic step", contenders, targets)


def startup(bench: Bench) -> Case:
    """From the command to the first iteration, beside mpirun; and `netemu --help`."""
    rows, iterations = make_workload(bench.folder, bench.a9a), 20
    task = _task(rows, iterations, "own")
    contenders = _ours(bench, rows.settings(iterations), None) | {
        "mpi4py": partial(mpirun, bench, "mpi_loop", task),
        "pyzmq": partial(bare_zmq, bench, "track", task),
        "netemu --help": partial(timed, bench, NETEMU, "--help"),
    }
    targets = [
        Target(STARTUP, "processes", "mpi4py", most=1),
        Target(TOTAL, "netemu --help", most=0.2),
    ]
    return Case(f"Starting {AGENTS} agents, with a given step and .npz data", contenders, targets)


def million(bench: Bench) -> Case:
    """Exchanges of a million parameters, beside bare pyzmq frames of that size."""
    task = Task("", agents=4, iterations=bench.scaled(1000), dimension=bench.scaled(10**6, 10**5))
    settings = {
        "protocol": "gossip",
        "problem": "average",
        "topology": f"cycle:{task.agents}",
        "problem.dimension": task.dimension,
        "iterations": task.iterations,
    }
    contenders = {
        "processes": partial(netemu, bench, settings),
        "pyzmq, frames only": partial(bare_zmq, bench, "frames", task),
        "pyzmq, mixing too": partial(bare_zmq, bench, "gossip", task),
    }
    targets = [
        Target(RATE, "processes", "pyzmq, frames only", least=0.6),
        Target(RATE, "processes", "pyzmq, mixing too"),
    ]
    return Case(f"Gossip of {task.dimension:,} values on cycle:{task.agents}", contenders, targets)


def _ours(bench: Bench, settings: Mapping[str, Any], judge: Judge | None) -> dict[str, Contender]:
    """netemu on each engine, by the command and from Python."""
    contenders: dict[str, Contender] = {}
    for engine in bench.engines:
        run = partial(netemu, bench, {**settings, "engine": engine}, judge=judge)
        contenders[engine] = run
        contenders[f"{engine}, Python"] = partial(run, python=True)
    return contenders


def _task(rows: Workload, iterations: int, gradient: str) -> Task:
    return Task("", AGENTS, iterations, DIMENSION, str(rows.folder), gradient, STEP, L2, BATCH)
