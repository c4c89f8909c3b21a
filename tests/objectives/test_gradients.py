import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.neural_network import MLPClassifier

from netemu.objectives import KINDS

RNG = np.random.default_rng(1)
X = RNG.normal(size=(103, 5))
Y = np.where(RNG.random(103) < 0.4, 1.0, -1.0)
WIDE = sparse.random_array((103, 3000), density=0.01, format="csr", random_state=2)

DEFINITIONS = {
    "least-squares": lambda z, x: np.mean((z @ x - Y) ** 2) / 2,
    "logistic": lambda z, x: np.mean(np.logaddexp(0, -Y * (z @ x))),
}


def gradient_of(f, x):
    return f.sampler(np.random.default_rng(0))(x)


@pytest.mark.parametrize("features", [X, WIDE], ids=["dense", "sparse"])
@pytest.mark.parametrize("kind", DEFINITIONS)
def test_values_and_gradients_follow_the_definition(build, kind, features):
    def f(x):
        return DEFINITIONS[kind](features, x) + 0.15 * x @ x + 0.2 * np.sum(x**2 / (1 + x**2))

    problem = build(kind=kind, data=(features, Y), l2=0.3, nonconvex=0.2)
    *xs, direction = np.random.default_rng(0).normal(size=(4, problem.dimension))
    values, gradients = problem.evaluate(np.array(xs))
    slopes = [(f(x + 1e-5 * direction) - f(x - 1e-5 * direction)) / 2e-5 for x in xs]
    assert values == pytest.approx([f(x) for x in xs], rel=1e-13)
    assert gradients @ direction == pytest.approx(slopes, rel=1e-6)
    assert not problem.convex and problem.optimum() is None


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_network_matches_scikit_learns(build):
    labels = np.arange(103) % 3
    problem = build(kind="mlp", hidden=[7, 4], data=(X, labels), test=(X[:40], labels[:40]))
    oracle = MLPClassifier((7, 4), max_iter=1, random_state=0).fit(X, labels)

    def f(x):
        for weights, biases in zip(oracle.coefs_, oracle.intercepts_, strict=True):
            weights.flat, biases[:], x = np.split(x, np.cumsum([weights.size, biases.size]))
        return -np.log(oracle.predict_proba(X)[np.arange(103), labels]).mean()

    x = np.random.default_rng(0).normal(0, 0.5, problem.dimension)
    values, gradients = problem.evaluate(x[None])
    differences = [(f(x + step) - f(x - step)) / 2e-7 for step in 1e-7 * np.eye(len(x))]
    assert gradients[0] == pytest.approx(differences, abs=1e-5)
    assert values[0] == pytest.approx(f(x), rel=1e-5)
    assert problem.accuracy(x) == oracle.score(X[:40], labels[:40])


@pytest.mark.parametrize("split", ["iid", "label", "dirichlet:0.1", "order"])
@pytest.mark.parametrize("kind", ["least-squares", "logistic", "mlp"])
def test_f_is_the_mean_of_the_agents_whatever_the_split(build, kind, split):
    problem = build(kind=kind, data=(X, Y), split=split, l2=0.1)
    x = np.random.default_rng(0).normal(0, 0.2, problem.dimension)
    own = np.array([gradient_of(f, x) for f in problem.objectives])
    central = build(1, kind=kind, data=(X, Y), l2=0.1).evaluate(x[None])[1][0]
    tolerance = 1e-5 if kind == "mlp" else 1e-13
    assert own.mean(axis=0) == pytest.approx(central, abs=tolerance)
    of_two = problem.evaluate(x[None], [3, 1])[1][0]
    assert own[[1, 3]].mean(axis=0) == pytest.approx(of_two, abs=tolerance)


class EveryStart:
    def integers(self, rows, size):
        return np.arange(rows)


@pytest.mark.parametrize("features", [X, WIDE], ids=["dense", "sparse"])
@pytest.mark.parametrize("kind", ["least-squares", "logistic", "mlp"])
def test_minibatches_are_unbiased(build, kind, features):
    problem = build(1, kind=kind, data=(features, Y), batch=10, hidden=[4])
    x = np.random.default_rng(0).normal(0, 0.3, problem.dimension)
    sample = problem.objectives[0].sampler(EveryStart())
    samples = np.array([sample(x) for _ in range(103)])
    assert problem.stochastic and samples.std(axis=0).max() > 0.01
    assert samples.mean(axis=0) == pytest.approx(problem.evaluate(x[None])[1][0], abs=1e-6)


def test_a_batch_of_all_rows_is_exact(build):
    full, large = build(), build(batch=1000)
    assert not large.stochastic
    x = np.ones(10)
    assert (gradient_of(large.objectives[0], x) == gradient_of(full.objectives[0], x)).all()


@pytest.mark.parametrize("batch", ["full", 7])
@pytest.mark.parametrize("kind", KINDS)
def test_a_pickled_objective_gives_the_same_fresh_bits(build, kind, batch):
    f = build(kind=kind, batch=batch, noise=0.1).objectives[1]
    runs = []
    for objective in (f, pickle.loads(pickle.dumps(f, 5)), f):
        sample = objective.sampler(np.random.default_rng(3))
        runs.append([sample(f.x0 + 1) for _ in range(300)])
    assert np.array_equal(runs[0], runs[1]) and np.array_equal(runs[0], runs[2])
    assert runs[0][0].dtype == np.float64 and not np.shares_memory(runs[0][0], runs[0][1])


def test_an_objective_holds_only_its_rows_and_needs_only_numpy(build):
    problem = build(data=(X, Y), kind="least-squares", split="order")
    bundle = pickle.dumps(problem.objectives[0])
    assert [row.tobytes() in bundle for row in X] == [True] * 26 + [False] * 77
    script = "import pickle, sys; pickle.load(sys.stdin.buffer); print(*sys.modules)"
    child = subprocess.run([sys.executable, "-c", script], input=bundle, capture_output=True)
    loaded = set(child.stdout.decode().split())
    assert "numpy" in loaded and not loaded & {"scipy", "pandas", "sklearn", "pydantic", "torch"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("batch", ["full", 10])
def test_huge_margins_do_not_overflow(build, batch):
    problem = build(data=(X, Y), batch=batch, l2=0)
    x = np.full(5, 1e9)
    assert np.isfinite(gradient_of(problem.objectives[0], x)).all()
    assert problem.evaluate(x[None])[0][0] == pytest.approx(DEFINITIONS["logistic"](X, x))


def test_averaging_starts_each_agent_at_its_own_vector(build):
    problem = build(kind="average", data=X[:4])
    assert np.array_equal([f.x0 for f in problem.objectives], X[:4])
    assert np.array_equal(gradient_of(problem.objectives[2], np.ones(5)), 1 - X[2])
    assert problem.optimum([0, 3]) == pytest.approx(X[[0, 3]].mean(axis=0), abs=1e-15)
    assert build(kind="average", data=X).optimum() == pytest.approx(X.mean(axis=0), abs=1e-15)


def test_the_papers_synthetic_problem_has_its_settings(build):
    problem = build(20, data="paper-synthetic")
    f, x = problem.objectives[0], np.ones(10)
    assert (len(f.loss), problem.dimension, f.l2, f.nonconvex) == (20, 10, 0, 0.001)
    sample = f.sampler(np.random.default_rng(0))
    errors = np.array([sample(x) for _ in range(1000)]) - problem.evaluate(x[None], [0])[1]
    assert errors.std() == pytest.approx(0.001, rel=0.05) and abs(errors.mean()) < 5e-5


@pytest.mark.parametrize("kind", ["least-squares", "logistic"])
def test_synthetic_data_is_uneven_and_well_conditioned(build, kind):
    problem = build(20, kind=kind)
    assert np.linalg.norm(problem.optimum([0]) - problem.optimum()) > 0.3
    assert np.linalg.cond(problem.whole.hessian(problem.optimum())) < 5
    assert not np.array_equal(build(20, seed=1, kind=kind).optimum(), problem.optimum())
