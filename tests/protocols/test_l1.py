"""`problem.l1`: its optimum and its measures, against scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression

import netemu
from netemu.problems.build import build_problem
from netemu.scenario.problem import ProblemTable
from tests.protocols.test_baselines import regression

EXACTLY = {"fit_intercept": False, "tol": 1e-14, "max_iter": 100_000}
LASSO = {"problem": "least-squares", "data": regression(), "l1": 0.1, "l2": 0}


def run(**settings):
    return netemu.run(**{"protocol": "nids", "topology": "cycle:5", "engine": "sim"} | settings)


def optimum(**keys):
    return build_problem(ProblemTable(**keys), ["a", "b"], 0).optimum()


@pytest.mark.parametrize("step", [0.3, "auto"])
def test_nids_finds_the_lasso_with_its_zeros(step):
    features, labels = regression()
    weights = Lasso(alpha=0.1, **EXACTLY).fit(features, labels).coef_
    result = run(step=step, iterations=400, **LASSO)
    np.testing.assert_allclose(result.x, np.tile(weights, (5, 1)), rtol=0, atol=1e-11)
    assert 0 < np.sum(weights == 0) == np.sum(result.x == 0) / 5
    least = np.mean((features @ weights - labels) ** 2) / 2 + 0.1 * np.abs(weights).sum()
    summary = result.summary
    assert summary["objective"] == pytest.approx(least) == summary["optimum_objective"]
    assert summary["verdict"] == "converged"
    assert max(summary["distance"], summary["grad_norm"]) < 1e-11


@pytest.mark.parametrize(
    ("rows", "columns", "spread"),
    [(90, 8, 1e4), (30, 40, 1), pytest.param(700, 450, 3, marks=pytest.mark.slow)],
)
@pytest.mark.parametrize("l2", [0, 0.1])
def test_the_optimum_is_scikit_learns_for_uneven_and_wide_data(rows, columns, spread, l2):
    features, labels = regression(rows, columns)
    features = features * np.geomspace(1, spread, columns)
    net = ElasticNet(alpha=0.2 + l2, l1_ratio=0.2 / (0.2 + l2), **EXACTLY).fit(features, labels)
    found = optimum(kind="least-squares", data=(features, labels), l1=0.2, l2=l2)
    np.testing.assert_allclose(found, net.coef_, rtol=1e-7, atol=1e-10)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
def test_the_optimum_of_a_logistic_loss_is_scikit_learns():
    features, labels = regression()
    lasso = LogisticRegression(penalty="l1", C=1 / (90 * 0.03), solver="saga", **EXACTLY)
    found = optimum(data=(features, labels > 0), l1=0.03, l2=0)
    np.testing.assert_allclose(found, lasso.fit(features, labels > 0).coef_[0], atol=1e-8)


def test_a_large_weight_leaves_only_zeros():
    assert not optimum(kind="least-squares", data=regression(), l1=100).any()


def test_a_lasso_with_many_minimisers_is_judged_by_its_gradient_mapping():
    features, labels = regression()
    twice = np.hstack([features, features]), labels
    summary = run(**LASSO | {"data": twice}, step=0.2, iterations=600).summary
    assert (summary["distance"], summary["verdict"]) == (None, "converged")


def test_only_a_protocol_that_calls_prox_may_have_it():
    async def proximal(node):
        x = node.x0
        while True:
            x = node.prox(await node.average(x - 0.3 * node.gradient(x)), 0.3)
            yield x

    usual = LASSO | {"topology": "complete:5", "step": 1, "iterations": 200}
    assert run(protocol=proximal, **usual).summary["distance"] < 1e-12
    with pytest.raises(netemu.InputError, match="dsgt has no proximal step"):
        run(protocol="dsgt", **usual)
