"""The benchmark's own checks. Nothing here is timed."""

import numpy as np
import pytest

from benchmarks.bench import EXCESS, RATE, Bench, Case, Failed, Target
from benchmarks.contenders import bare_zmq
from benchmarks.peers.task import Task, make_gradient
from benchmarks.rounds import run_case
from benchmarks.table import describe
from benchmarks.workload import AGENTS, BATCH, DIMENSION, L2, STEP, Workload, make_workload


@pytest.mark.slow
def test_the_pyzmq_loop_converges_and_agents_that_never_talk_do_not(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    rows = make_workload(folder, None)
    task = Task("", AGENTS, 600, DIMENSION, str(folder), "same", STEP, L2, BATCH)
    bench = Bench(folder, 1, 120, None, folder, [])
    assert 0 < bare_zmq(bench, "track", task, rows.excess)[EXCESS] < 0.025
    gradient, x = make_gradient(task, 0), np.zeros(DIMENSION)
    for _ in range(task.iterations):
        x -= STEP * gradient(x)
    with pytest.raises(Failed, match="did not converge"):
        rows.excess(x[None], task.iterations)


def test_the_peers_own_gradient_is_unbiased(tmp_path):
    rng = np.random.default_rng(0)
    features, labels, x = rng.normal(size=(50, 3)), rng.choice([-1.0, 1.0], 50), np.ones(3)
    np.savez(tmp_path / "0.npz", X=features, y=labels)
    gradient = make_gradient(Task("", 1, 1, 3, str(tmp_path), "own", l2=L2, batch=BATCH), 0)
    _, exact = Workload("", tmp_path, features * labels[:, None]).evaluate(x)
    assert np.mean([gradient(x) for _ in range(1000)], axis=0) == pytest.approx(exact, abs=0.01)


def test_a_target_is_a_ratio_of_medians_and_a_failure_has_no_figure():
    def broken():
        raise Failed("no luck")

    rates = iter([300.0, 900.0, 100.0])
    contenders = {"a": lambda: {RATE: next(rates)}, "b": lambda: {RATE: 200.0}, "c": broken}
    case = Case("title", contenders, [Target(RATE, "a", peer, least=2) for peer in "bc"])
    text = " ".join(describe(case, run_case(case, list("abc"), 3), full_size=True).split())
    assert text.endswith("iter/s: a / b 1.50 MISSES ≥ 2 FAILED c: no luck")
