import math
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from netemu import theory
from netemu.topology import load_graph, spectrum
from netemu.topology.metrics import Metrics
from netemu.topology.summary import summarise
from tests.dense import map_of, mix_matrices, right_perron, row_stochastic

EXAMPLES = Path(__file__).parents[2] / "topologies"


@pytest.mark.parametrize(
    ("graph", "theta_a", "digits", "kappa", "beta"),
    [
        ("paper-ring1", 629145.6, 1, 2, 0.98769),
        ("paper-ring2", 45371.1, 1, 2, 0.98210),
        ("paper-ring3", 789.94, 2, 1.5, 0.98024),
        ("paper-ring4", 213.77, 2, 1.5, 0.96646),
        (EXAMPLES / "ring3-weighted.csv", 843.96, 2, 2, 0.97890),
        (EXAMPLES / "ring4-weighted.csv", 313.46, 2, 1.6, 0.96891),
    ],
)
def test_the_papers_rings(graph, theta_a, digits, kappa, beta):
    metrics = theory.metrics(graph)
    assert round(metrics.theta_a, digits) == theta_a
    assert metrics.kappa == pytest.approx(kappa)
    assert round(metrics.beta, 5) == beta


def test_the_skewed_graph():
    metrics = theory.metrics("skewed:20")
    assert metrics.kappa == pytest.approx(2**19, rel=1e-12)
    assert metrics.beta == pytest.approx(math.sqrt(2) / 2, rel=1e-12)
    assert metrics.theta_a == math.inf


@given(mix_matrices())
def test_the_metrics_follow_their_definitions(mix):
    metrics, a, ones = Metrics(map_of(mix)), row_stochastic(mix), np.ones(len(mix))
    b = a / a.sum(axis=0)
    pi, pi_b = right_perron(a.T), right_perron(b)
    beta = np.linalg.norm(np.diag(pi**0.5) @ (a - np.outer(ones, pi)) @ np.diag(pi**-0.5), 2)
    beta_b = np.linalg.norm(
        np.diag(pi_b**-0.5) @ (b - np.outer(pi_b, ones)) @ np.diag(pi_b**0.5), 2
    )
    kappa, kappa_b = pi.max() / pi.min(), pi_b.max() / pi_b.min()
    assert (metrics.kappa, metrics.beta) == pytest.approx((kappa, beta))
    assert (metrics.kappa_b, metrics.beta_b) == pytest.approx((kappa_b, beta_b))
    assert metrics.q_a == pytest.approx((1 + np.log(kappa)) / (1 - beta))
    assert metrics.q_b == pytest.approx((1 + np.log(kappa_b)) / (1 - beta_b))
    w = metrics.map.dense(metrics.map.w)
    assert metrics.spectral_gap == pytest.approx(1 - np.linalg.norm(w - 1 / len(w), 2))
    assert metrics.diameter == nx.diameter(nx.DiGraph(mix))
    assert metrics.in_degree["max"] == (mix > 0).sum(axis=1).max() - 1
    assert metrics.out_degree["min"] == (mix > 0).sum(axis=0).min() - 1


@given(mix_matrices() | mix_matrices(two_way=True, weighted=False))
def test_theta_a_is_the_worst_diagonal_of_any_power(mix):
    a = row_stochastic(mix)
    power, least = a, right_perron(a.T).min()
    for _ in range(400):
        power, least = power @ a, min(least, power.diagonal().min())
    assert Metrics(map_of(mix)).theta_a == pytest.approx(1 / least)


@pytest.mark.parametrize("name", ["random:150", "cycle:300+3", "grid:9x14", "complete:60"])
def test_sparse_methods_agree_with_dense_ones(name, monkeypatch):
    def measured():
        metrics = theory.metrics(name)
        return metrics.kappa, 1 - metrics.beta, metrics.kappa_b, 1 - metrics.beta_b

    dense = measured()
    monkeypatch.setattr(spectrum, "_DENSE", 0)
    assert measured() == pytest.approx(dense, rel=1e-7)


def test_a_large_cycle_has_its_closed_forms():
    metrics = theory.metrics("cycle:4000")
    assert metrics.spectral_gap == pytest.approx(math.sin(math.pi / 4000) ** 2, rel=1e-6)
    assert (metrics.theta_a, metrics.diameter) == pytest.approx((4000, 2000))


def test_the_diameter_of_a_long_path():
    assert theory.metrics("grid:1x700").diameter == 699


def test_a_metric_out_of_reach_is_left_out_with_the_reason():
    summary = summarise(load_graph("star:5000"))
    assert summary["theta_a"] is None and "too large" in summary["left_out"]["theta_a"]
    assert summary["kappa"] == pytest.approx(2500)


def test_a_periodic_matrix_has_no_finite_q():
    summary = summarise(load_graph(np.roll(np.eye(3), 1, axis=1), edge_value="mix"))
    assert summary["beta"] == pytest.approx(1)
    assert set(summary["left_out"]) == {"theta_a", "q_a", "q_b"}
