"""The cases that make a run harder or larger, and ask what that costs."""

import json
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from benchmarks.bench import (
    AGENT,
    PEAK,
    RATE,
    TOTAL,
    Bench,
    Case,
    Contender,
    Failed,
    Figures,
    Target,
)
from benchmarks.contenders import netemu
from benchmarks.inputs import sparse_rows
from benchmarks.launch import launch
from benchmarks.workload import AGENTS, BATCH, DIMENSION, ITERATIONS, ROWS, STEP, make_workload

Variants = Mapping[str, Mapping[str, Any]]
_DSGT = {"protocol": "dsgt", "topology": f"cycle:{AGENTS}", "step": STEP}
_MESSAGE_TIME, _MESSAGE = "µs/message", "bytes/message"
# The first run does the imports, which would flatter the larger of two networks.
_TIMED_RUN = """
import json, sys, time, netemu
settings = json.loads(sys.argv[1])
netemu.run(**settings | {"topology": "cycle:5", "iterations": 50})
began = time.process_time()
summary = netemu.run(**settings).summary
print(json.dumps([time.process_time() - began, summary]))
"""


def faults(bench: Bench) -> Case:
    """50 ms latency, jitter and 10% loss, beside no faults."""
    rows = make_workload(bench.folder, bench.a9a)
    clean = rows.settings(bench.scaled(ITERATIONS))
    faulty = clean | {"latency": "50ms", "jitter": "10ms", "loss": 0.1}
    variants = _on_engines(bench, {"no faults": clean, "faults": faulty})
    contenders = {k: partial(netemu, bench, v, judge=rows.excess) for k, v in variants.items()}
    targets = [Target(RATE, f"{e}, faults", f"{e}, no faults", least=0.8) for e in bench.engines]
    return Case(f"dsgt on {rows.name}, with and without faults", contenders, targets)


def memory(bench: Bench) -> Case:
    """What an agent's process holds beyond its data (PSS)."""
    settings = make_workload(bench.folder, bench.a9a).settings(bench.scaled(ITERATIONS, 1500))

    def beyond_data() -> Figures:
        figures = netemu(bench, settings, memory=True)
        data = ROWS * (DIMENSION + 1) * 8 / 1e6  # the rows and their labels, in float64
        return figures | {"beyond MB": figures[AGENT] - data}

    targets = [Target("beyond MB", "processes", most=15)]
    return Case(f"The memory of {AGENTS} processes", {"processes": beyond_data}, targets)


def crowds(bench: Bench) -> Case:
    """500 processes, and sim with 1,000 and 10,000 agents."""
    contenders: dict[str, Contender] = {}
    for engine, protocol, family, size in (
        ("processes", "pull-sum-gt", "exponential", 500),
        ("sim", "pull-sum-gt", "exponential", 1000),
        ("sim", "pull-sum-gt", "exponential", 10_000),
        ("sim", "dsgt", "cycle", 10_000),
    ):
        graph = f"{family}:{bench.scaled(size)}"
        settings = {"engine": engine, "protocol": protocol, "topology": graph}
        contenders[f"{engine}, {protocol} on {graph}"] = partial(
            netemu, bench, settings | {"iterations": bench.scaled(200)}, memory=True
        )
    return Case("Many agents, with discovery and the automatic step", contenders)


def crash(bench: Bench) -> Case:
    """What a message costs on sim, with one crash among 100 agents and among 1,000."""
    few, many = bench.scaled(100, 10), bench.scaled(1000)
    # The news of a crash goes round the cycle at a hop an iteration.
    settings = _DSGT | {"engine": "sim", "iterations": many + 100}
    settings["faults"] = [{"kind": "crash", "nodes": [3], "at": "20ms"}]

    def run(size: int) -> Figures:
        given = json.dumps(settings | {"topology": f"cycle:{size}"})
        ran = launch([sys.executable, "-c", _TIMED_RUN, given], bench.timeout)
        seconds, summary = json.loads(ran.output)
        if summary["status"] != "finished" or summary["epochs"] < 2:
            raise Failed(f"{summary['status']}, in {summary['epochs']} epochs")
        messages, volume = (
            summary["messages_sent"],
            summary["bytes"] + summary["discovery"]["bytes"],
        )
        return {
            TOTAL: seconds,
            _MESSAGE_TIME: 1e6 * seconds / messages,
            _MESSAGE: volume / messages,
        }

    contenders = {f"{size} agents": partial(run, size) for size in (few, many)}
    targets = [
        Target(figure, f"{many} agents", f"{few} agents", most=most)
        for figure, most in ((_MESSAGE_TIME, 1.5), (_MESSAGE, 2))
    ]
    return Case("dsgt on a cycle with one crash, discovery included", contenders, targets)


def agents(bench: Bench) -> Case:
    """The cost of an agent's iteration, from 20 agents to 200."""
    many = bench.scaled(10 * AGENTS, 2 * AGENTS)
    shape = {"problem.rows": ROWS, "problem.dimension": DIMENSION, "batch": BATCH}
    common = _DSGT | shape | {"iterations": bench.scaled(ITERATIONS)}
    sizes = {f"{n} agents": common | {"topology": f"cycle:{n}"} for n in (AGENTS, many)}
    contenders = {k: partial(netemu, bench, v) for k, v in _on_engines(bench, sizes).items()}
    targets = [
        Target(
            RATE,
            f"{engine}, {AGENTS} agents",
            f"{engine}, {many} agents",
            most=2,
            factor=AGENTS / many,
            label=f"{engine}: an agent's iteration among {many} / among {AGENTS}",
        )
        for engine in bench.engines
    ]
    return Case("dsgt with the same rows an agent", contenders, targets)


def tenfold(bench: Bench) -> Case:
    """Ten times the rows, dimensions or iterations, in time and memory."""
    sizes = {"problem.rows": bench.scaled(500), "problem.dimension": bench.scaled(100)}
    sizes["iterations"] = bench.scaled(1000)
    larger = {f"10 × {key.split('.')[-1]}": {key: 10 * size} for key, size in sizes.items()}
    variants = {name: _DSGT | sizes | larger.get(name, {}) for name in ("base", *larger)}

    def time_then_memory(settings: Mapping[str, Any]) -> Figures:
        return netemu(bench, settings) | {PEAK: netemu(bench, settings, memory=True)[PEAK]}

    contenders = {k: partial(time_then_memory, v) for k, v in _on_engines(bench, variants).items()}
    targets = [
        Target(figure, f"{engine}, {name}", f"{engine}, base", most=12)
        for engine in bench.engines
        for name in larger
        for figure in (TOTAL, PEAK)
    ]
    rows, dimension, iterations = sizes.values()
    title = f"Full-batch dsgt from {rows} rows an agent, d = {dimension}, {iterations:,} iterations"
    return Case(title, contenders, targets)


def sparse(bench: Bench) -> Case:
    """20,000 × 50,000 at 0.1%: the peak memory of all processes together."""
    shape = bench.scaled(20_000, 1000), bench.scaled(50_000, 5000)

    def run(engine: str) -> Figures:
        data = str(sparse_rows(bench.folder, *shape))
        settings = {"data": data, "engine": engine, "iterations": bench.scaled(500)}
        return netemu(bench, settings, memory=True)

    contenders = {engine: partial(run, engine) for engine in bench.engines}
    targets = [Target(PEAK, engine, most=1000) for engine in bench.engines]
    return Case(f"The default run on sparse {shape[0]:,} × {shape[1]:,}", contenders, targets)


def _on_engines(bench: Bench, variants: Variants) -> Variants:
    return {
        f"{engine}, {name}": {**settings, "engine": engine}
        for engine in bench.engines
        for name, settings in variants.items()
    }
