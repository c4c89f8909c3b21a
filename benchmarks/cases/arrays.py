"""The arrays engine, beside the NumPy loop that a researcher would write instead."""

import json
import resource
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

import netemu
from benchmarks.bench import PEAK, RATE, TOTAL, Bench, Case, Contender, Failed, Figures, Target
from benchmarks.contenders import NETEMU, flags
from benchmarks.launch import launch
from benchmarks.peers import matrix_loop
from benchmarks.peers.task import Vector
from benchmarks.workload import AGENTS, BATCH, DIMENSION, make_workload
from netemu.topology import load_graph

CPU = "CPU s"  # of all processes together
_STEP = 0.01
_RING = "paper-ring3"
_FAULTS = {"loss": 0.2, "latency": "10ms", "jitter": "5ms"}
_CELLS = 48
# How far netemu's last x may be from the loop's: rounding, and the noise of minibatches.
_SAME, _SAME_BUT_FOR_NOISE = 1e-9, 0.05


def matrix(bench: Bench) -> Case:
    """arrays beside a NumPy loop: full gradients, minibatches, and 20% loss with jitter."""
    rows = make_workload(bench.folder, bench.a9a)
    a9a = rows.signed.reshape(AGENTS, -1, DIMENSION)
    many = bench.scaled(2000)
    small, crowd = matrix_loop.signed_rows(AGENTS), matrix_loop.signed_rows(many)
    gathering = partial(matrix_loop.gathering_gradient, batch=BATCH)
    pairs = {
        "20 × 50 × 10": _Pair(_RING, small, matrix_loop.full_gradient, bench.scaled(10_000)),
        rows.name: _Pair(_RING, a9a, matrix_loop.sparse_gradient, bench.scaled(2000)),
        f"{many:,} agents": _Pair(
            f"exponential:{many}", crowd, matrix_loop.full_gradient, bench.scaled(2000)
        ),
        "minibatches": _Pair(_RING, a9a, gathering, bench.scaled(3000), BATCH),
    }
    contenders: dict[str, Contender] = {}
    targets = []
    for name, pair in pairs.items():
        loop, clean, faulty = (f"{name}, {who}" for who in ("loop", "arrays", "with faults"))
        contenders |= {loop: pair.loop, clean: pair.arrays, faulty: pair.with_faults}
        targets.append(Target(RATE, clean, loop, least=2 if pair.batch else 0.7))
        targets.append(Target(RATE, faulty, clean, least=0.5))
    return Case("pull-sum-gt from Python, by CPU time and without planning", contenders, targets)


def sweep(bench: Bench) -> Case:
    """A sweep of 48 cells from command to table, beside the loop run 48 times."""
    iterations = bench.scaled(10_000)
    steps = [f"{step:.4g}" for step in np.geomspace(0.002, 0.05, _CELLS)]

    def command() -> Figures:
        with bench.scratch() as out:
            vary = ["--vary", f"step={','.join(steps)}", "--iterations", iterations]
            figures, _ = _whole(bench, [NETEMU, "sweep", *vary, "--out", out])
            engines = [cell.summary.get("engine") for cell in netemu.load(out).cells]  # type: ignore[union-attr]
        if engines != ["arrays"] * _CELLS:
            raise Failed(f"its cells ran on {set(engines)}")
        return figures

    loop = partial(_script, bench, _RING, iterations, *steps)
    contenders: dict[str, Contender] = {"loop": loop, "netemu": command}
    targets = [Target(TOTAL, "loop", "netemu", least=1), Target(CPU, "loop", "netemu")]
    return Case(f"{_CELLS} steps, for {iterations:,} iterations each", contenders, targets)


def giant(bench: Bench) -> Case:
    """10,000 and 100,000 agents: the whole command beside the loop's whole script."""

    def command(graph: str) -> Figures:
        settings = {"engine": "arrays", "topology": graph, "step": _STEP, "iterations": 200}
        with bench.scratch() as out:
            run = [NETEMU, "run", "--json", "--out", out, *flags(settings)]
            figures, output = _whole(bench, run, memory=True)
        if json.loads(output)["status"] != "finished":
            raise Failed(json.loads(output)["reason"])
        return figures

    contenders: dict[str, Contender] = {}
    targets = []
    graphs = [f"exponential:{bench.scaled(size)}" for size in (10_000, 100_000)]
    for graph in graphs:
        loop, ours = f"{graph}, loop", f"{graph}, netemu"
        contenders[loop] = partial(_script, bench, graph, 200, _STEP, memory=True)
        contenders[ours] = partial(command, graph)
        targets += [Target(TOTAL, ours, loop, most=3), Target(CPU, ours, loop)]
    fewer, more = (len(load_graph(graph).map.mix) for graph in graphs)
    label = "memory for an edge, of the larger / of the smaller"
    smaller, larger = (f"{graph}, netemu" for graph in graphs)
    targets.append(Target(PEAK, larger, smaller, most=1, factor=fewer / more, label=label))
    return Case("pull-sum-gt for 200 iterations at a given step", contenders, targets)


class _Pair:
    """One problem, for the loop and for netemu. `signed` is (agents, rows, dimension)."""

    def __init__(
        self,
        graph: str,
        signed: Vector,
        make_gradient: Callable[[Vector], matrix_loop.Gradient],
        iterations: int,
        batch: int | None = None,
    ) -> None:
        self.batch = batch
        self._graph = graph
        self._signed = signed
        self._make_gradient = make_gradient
        self._iterations = iterations
        self._expected = cache(self._run_loop)

    def loop(self) -> Figures:
        began = time.process_time()
        self._run_loop()
        return {RATE: self._iterations / (time.process_time() - began)}

    def arrays(self) -> Figures:
        figures, x = self._run_netemu({})
        gap = np.abs(x - self._expected()).max()
        if not gap < (_SAME_BUT_FOR_NOISE if self.batch else _SAME):
            raise Failed(f"its x is {gap:.2g} from the loop's")
        return figures

    def with_faults(self) -> Figures:
        figures, _ = self._run_netemu(_FAULTS)
        return figures

    def _run_loop(self) -> Vector:
        a, gradient = matrix_loop.mixing_matrix(self._graph), self._make_gradient(self._signed)
        return matrix_loop.pull_sum_gt(a, gradient, self._signed.shape[2], _STEP, self._iterations)

    def _run_netemu(self, links: dict[str, Any]) -> tuple[Figures, Vector]:
        rows = self._signed.reshape(-1, self._signed.shape[2])
        labels = np.resize([1.0, -1.0], len(rows))
        data = {"data": (rows * labels[:, None], labels), "split": "order"}
        usual = {"engine": "arrays", "topology": self._graph, "step": _STEP}
        settings = usual | data | links | {"iterations": self._iterations}
        netemu.run(engine="arrays", step=_STEP, iterations=1)  # a first run imports the package
        began = time.process_time()
        result = netemu.run(set=settings | {"batch": self.batch or "full"})
        spent = time.process_time() - began
        summary = result.summary
        if summary["status"] != "finished":
            raise Failed(summary["reason"])
        running = spent * (1 - summary["startup_seconds"] / summary["wall_seconds"])
        return {RATE: self._iterations / running, CPU: spent}, result.x


def _script(bench: Bench, *arguments: object, memory: bool = False) -> Figures:
    figures, _ = _whole(bench, [sys.executable, "-m", matrix_loop.__name__, *arguments], memory)
    return figures


def _whole(bench: Bench, command: list[object], memory: bool = False) -> tuple[Figures, str]:
    """The figures of a whole command, and what it printed."""
    before = _children_cpu()
    launched = launch(command, bench.timeout, memory=memory)
    return launched.figures | {CPU: _children_cpu() - before}, launched.output


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
