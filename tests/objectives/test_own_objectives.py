import pickle
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from scipy.optimize import least_squares

from netemu.errors import InputError

NODES = Path(__file__).parents[2] / "nodes"
RNG = np.random.default_rng(5)
X = RNG.normal(size=(90, 4))
Y = X @ [20, -30, 10, 5] + RNG.standard_t(1, size=90)


def carried(objective):
    return pickle.loads(cloudpickle.dumps(objective)).sampler(np.random.default_rng(0))


def test_the_huber_example_has_scipys_optimum(build):
    problem = build(kind=f"{NODES}/huber_objective.py:huber", data=(X, Y), convex=True)
    oracle = least_squares(
        lambda x: X @ x - Y, np.linalg.lstsq(X, Y)[0], loss="huber", ftol=1e-15, xtol=1e-15
    )
    best = problem.optimum()
    assert best == pytest.approx(oracle.x, abs=1e-6)
    assert np.abs(sum(carried(f)(best) for f in problem.objectives)).max() < 1e-12


def test_a_closure_of_the_agent_needs_no_data(build):
    def quadratic(x, agent):
        return (agent + 1) * np.sum((x - X[agent]) ** 2) / 2, (agent + 1) * (x - X[agent])

    problem = build(kind=quadratic, parameters=4, convex=True)
    assert problem.optimum() == pytest.approx(np.average(X[:4], 0, [1, 2, 3, 4]), abs=1e-12)
    assert np.array_equal(carried(problem.objectives[2])(np.zeros(4)), -3 * X[2])
    assert problem.curvatures().start == pytest.approx([1, 2, 3, 4], rel=1e-5)
    assert build(kind=quadratic, parameters=4).optimum() is None


def test_an_objective_with_no_minimum_has_no_optimum(build):
    falling = build(kind=lambda x, agent: (x.sum(), np.ones(2)), parameters=2, convex=True)
    assert falling.optimum() is None


def test_trying_an_objective_out_reads_only_a_few_rows(build):
    read = []

    def counting(x, features, labels):
        read.append(len(labels))
        return x @ x / 2, x

    build(kind=counting, rows=10_000)
    assert 0 < sum(read) <= 200


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("logistc", "did you mean logistic"),
        (lambda x: 0, r"function of \(x, features, labels\)"),
        (lambda x, agent: (0, x), "set problem.parameters"),
        (lambda x, z, y: x, r"pair \(value, gradient\)"),
        (lambda x, z, y: (0, x[:2]), r"shape \(2,\) and x has \(10,\)"),
        (lambda x, z, y: (np.nan, x), "not finite"),
        (lambda x, z, y: (0, x + RNG.random()), "two gradients at one point"),
        (lambda x, z, y: 1 / 0, "ZeroDivisionError"),
        (lambda x, z, y: (0, np.add(x, 1, out=x)), "read-only"),
    ],
)
def test_a_faulty_objective_is_refused_at_once(build, kind, message):
    with pytest.raises(InputError, match=message):
        build(kind=kind)
