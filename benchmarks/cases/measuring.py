"""The share of a run that goes on measuring it.

One plan is run in two ways: as usual, and with no samples and an observer that keeps nothing. So
the share has the samples, the measures, the exact last row and the writing of metrics.csv. Neither
run has the planning, the central solver, the verdict or the folder's other files.

Those are most of a brief run, which is judged by its share of the whole call of `netemu.run`.
"""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import netemu
from benchmarks.bench import Bench, Case, Contender, Failed, Figures, Target
from benchmarks.workload import BATCH, make_workload
from netemu.driver import Report, Sampling
from netemu.driver.network_sample import NetworkSample
from netemu.driver.reports import Ended
from netemu.engines.registry import make_engine
from netemu.plan.plan import Plan
from netemu.prepare import make_plan
from netemu.recording.observer import Observer
from netemu.recording.recorder import Recorder
from netemu.recording.resolved import write_scenario
from netemu.runfolder.folder import RunFolder
from netemu.scenario.load import load_scenario

SHARE, OF_CALL = "share", "of the call"
_MOST = 0.2
_ENGINES = ("sim", "arrays")  # whose agents' work is this process's CPU time


class _Setting(NamedTuple):
    """A scenario, and for each engine the iterations of a short run: some 50 to 80 ms."""

    settings: Mapping[str, Any]
    sim: int
    arrays: int


class _Length(NamedTuple):
    """So many `times` a short run. One turn has `pairs` of runs, and its `figure` is judged."""

    times: float
    pairs: int
    figure: str


_LENGTHS = {
    "brief": _Length(0.2, pairs=9, figure=OF_CALL),
    "short": _Length(1, pairs=9, figure=SHARE),
    "long": _Length(10, pairs=3, figure=SHARE),
}


def measuring(bench: Bench) -> Case:
    """The share of a run's CPU time that goes on measuring it, from brief runs to long ones."""
    rows = make_workload(bench.folder, bench.a9a)
    data = {"data": str(rows.folder / "rows.npz")}
    accuracy = _with_test_rows(bench.folder) | {"target": "99%"}
    gossip = {"problem": "average", "protocol": "gossip", "target": 1e-20}
    problems = {
        "logistic": _Setting({}, sim=200, arrays=3000),
        "with a target": _Setting({"target": 1e-6}, sim=200, arrays=3000),
        "with an accuracy to reach": _Setting(accuracy, sim=200, arrays=3000),
        "with loss": _Setting({"loss": 0.2}, sim=130, arrays=1500),
        "4 agents": _Setting({"topology": "ring:4"}, sim=1000, arrays=4000),
        "200 agents": _Setting({"topology": "exponential:200"}, sim=10, arrays=500),
        "average": _Setting({"problem": "average", "protocol": "pull-sum"}, sim=300, arrays=6000),
        "gossip, with a target": _Setting(gossip, sim=600, arrays=20_000),
        "least-squares": _Setting({"problem": "least-squares"}, sim=200, arrays=3500),
        "mlp": _Setting({"problem": "mlp"}, sim=20, arrays=50),
        rows.name: _Setting(data, sim=25, arrays=100),
        "minibatches": _Setting(data | {"batch": BATCH}, sim=150, arrays=400),
    }
    contenders: dict[str, Contender] = {}
    targets = []
    for (name, problem), engine, label in product(problems.items(), _ENGINES, _LENGTHS):
        length = _LENGTHS[label]
        iterations = bench.scaled(round(length.times * getattr(problem, engine)), least=2)
        settings = {"engine": engine, "step": 0.01, "iterations": iterations, **problem.settings}
        contender = f"{name}, {engine}, {label}"
        contenders[contender] = partial(_share, bench, settings, length.pairs)
        targets.append(Target(length.figure, contender, most=_MOST))
    return Case("A run beside the same run unmeasured, by CPU time", contenders, targets)


def _with_test_rows(folder: Path) -> dict[str, Any]:
    """A small problem, whose labels are too noisy for a high accuracy."""
    rng = np.random.default_rng(0)
    files: dict[str, Any] = {}
    for key, count in (("problem.data", 1000), ("problem.test", 250)):
        rows = rng.standard_normal((count, 10))
        labels = np.sign(rows.sum(axis=1) + rng.standard_normal(count))
        files[key] = str(folder / f"{key}.npz")
        np.savez(files[key], X=rows, y=labels)
    return files


def _share(bench: Bench, settings: dict[str, Any], pairs: int) -> Figures:
    """By the quickest run of each kind, since other work on the machine only ever adds time."""
    plan = make_plan(load_scenario(None, settings))
    length = plan.timing.iterations
    unsampled = replace(plan, sampling=Sampling(expected=length, count=1, growth=length))
    usual, bare, calls = [], [], []
    for _ in range(pairs):
        seconds, rows = _measured(bench, _with_nothing_measured(plan))
        usual.append(seconds)
        bare.append(_unmeasured(unsampled))
        calls.append(_whole_call(bench, settings))
    spent = min(usual) - min(bare)
    return {
        "run ms": 1000 * min(usual),
        "rows": rows,
        SHARE: spent / min(usual),
        OF_CALL: spent / min(calls),
    }


def _with_nothing_measured(plan: Plan) -> Plan:
    """A problem keeps what it has worked out, of which only x* belongs to the planning."""
    return replace(plan, problem=replace(plan.problem, own_optimum=plan.problem.optimum()))


def _whole_call(bench: Bench, settings: dict[str, Any]) -> float:
    with bench.scratch() as out:
        began = time.process_time()
        netemu.run(set=settings, out=out)
        return time.process_time() - began


def _measured(bench: Bench, plan: Plan) -> tuple[float, int]:
    """The CPU time, and the rows of the curve."""
    with bench.scratch() as out, closing(RunFolder(Path(out), "")) as folder:
        write_scenario(plan, folder.path / "scenario.toml")
        observer = Recorder(plan, folder, None, time.perf_counter()).observer
        seconds = _cpu_time(observer)
    if observer.failure or observer.divergence or not observer.curve.complete:
        raise Failed("the run did not finish")
    return seconds, len(observer.curve.rows)


def _unmeasured(plan: Plan) -> float:
    observer = _Deaf(plan, None, lambda point: None, time.perf_counter())
    seconds = _cpu_time(observer)
    if observer.failure or observer.divergence:
        raise Failed("the unmeasured run did not finish")
    return seconds


def _cpu_time(observer: Observer) -> float:
    plan = observer.plan
    bundles = () if plan.scenario.engine == "arrays" else plan.bundles
    with closing(make_engine(plan.scenario.engine)) as engine:
        began = time.process_time()
        engine.run(bundles, observer)
        observer.finish()
        return time.process_time() - began


class _Deaf(Observer):
    """It hears only how the run ends."""

    def hear(self, report: Report) -> None:
        if isinstance(report, Ended):
            super().hear(report)

    def hear_all(self, sample: NetworkSample) -> None:
        pass
