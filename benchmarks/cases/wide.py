"""Everything that people do, on a small and a large input, to find what is slowest."""

import sys
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

from benchmarks.bench import Bench, Case, Contender, Figures
from benchmarks.contenders import NETEMU, flags, netemu, timed
from benchmarks.inputs import FORMATS, dense_rows, edge_table
from netemu.objectives import KINDS
from netemu.protocols import PROTOCOLS

Named = Iterator[tuple[str, Contender]]
_REPORT = "import sys, netemu; netemu.load(sys.argv[1]).report(sys.argv[2])"


class Size(NamedTuple):
    """How large each kind of input is."""

    agents: int
    dimension: int
    iterations: int
    nodes: int  # of a graph that is only measured
    rows: int  # of a data file

    @property
    def settings(self) -> dict[str, Any]:
        """A run of this size."""
        return {
            "topology": f"torus:{self.agents}",
            "problem.dimension": self.dimension,
            "iterations": self.iterations,
        }


def wide(bench: Bench) -> Case:
    """Every protocol and problem, and graph, sweep, report and loading; small and large."""
    scaled = bench.scaled
    sizes = {
        "small": Size(agents=12, dimension=10, iterations=scaled(1000), nodes=30, rows=1000),
        "large": Size(
            agents=scaled(150),
            dimension=scaled(300),
            iterations=scaled(300),
            nodes=scaled(5000),
            rows=scaled(300_000),
        ),
    }
    contenders = {
        f"{name}, {label}": contender
        for part in (_runs, _graphs, _sweeps, _reports, _loading)
        for label, size in sizes.items()
        for name, contender in part(bench, size)
    }
    return Case("Default settings on a torus, with the automatic step", contenders)


def _runs(bench: Bench, size: Size) -> Named:
    choices: dict[str, Mapping[str, str]] = {
        f"protocol {name}": {"protocol": name, "problem": "average" if p.averages else "logistic"}
        for name, p in PROTOCOLS.items()
    }
    for kind in KINDS:
        protocol = "pull-sum" if kind == "average" else "pull-sum-gt"
        choices[f"problem {kind}"] = {"problem": kind, "protocol": protocol}
    for name, choice in choices.items():
        for engine in bench.engines:
            run = partial(netemu, bench, {**size.settings, **choice, "engine": engine})
            yield f"{name}, {engine}", run
            if name.startswith("problem"):
                yield f"{name}, {engine}, Python", partial(run, python=True)


def _graphs(bench: Bench, size: Size) -> Named:
    graph = partial(timed, bench, NETEMU, "graph")
    for family in ("ring", "exponential", "torus", "geometric"):
        yield f"graph {family}", partial(graph, f"{family}:{size.nodes}")
    yield "graph file", lambda: graph(edge_table(bench.folder, size.nodes))
    picture = bench.folder / "graph.png"
    yield "graph --plot", lambda: graph(edge_table(bench.folder, size.nodes), "--plot", picture)


def _sweeps(bench: Bench, size: Size) -> Named:
    def sweep(*axes: str) -> Figures:
        with bench.scratch() as out:
            varied = [word for axis in axes for word in ("--vary", axis)]
            return timed(bench, NETEMU, "sweep", *flags(size.settings), *varied, "--out", out)

    yield "sweep of four", partial(sweep, "links.loss=0,0.1", "seed=0,1")
    yield "sweep of lossy steps", partial(sweep, "links.loss=0.1", "step=0.001,0.003,0.01,0.03")


def _reports(bench: Bench, size: Size) -> Named:
    @cache
    def run(seed: int) -> Path:
        out = Path(mkdtemp(dir=bench.folder))
        settings = size.settings | {"engine": "sim", "loss": 0.1, "latency": "20ms", "seed": seed}
        timed(bench, NETEMU, "run", *flags(settings), "--out", out)
        return out

    page = bench.folder / "report.html"
    report = partial(timed, bench, NETEMU, "report", "--out", page)
    yield "report", lambda: report(run(0))
    yield "report of three", lambda: report(*map(run, range(3)))
    yield "report, Python", lambda: timed(bench, sys.executable, "-c", _REPORT, run(0), page)


def _loading(bench: Bench, size: Size) -> Named:
    def one_iteration(kind: str, *, python: bool) -> Figures:
        data = str(dense_rows(bench.folder, kind, size.rows, 50))
        settings = {"data": data, "engine": "sim", "step": 0.01, "iterations": 1}
        return netemu(bench, settings, python=python)

    for kind in FORMATS:
        yield f"load {kind}", partial(one_iteration, kind, python=False)
        yield f"load {kind}, Python", partial(one_iteration, kind, python=True)
