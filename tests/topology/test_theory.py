import math

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.linalg import inv, matrix_power

from netemu import theory
from netemu.errors import InputError
from tests.dense import map_of, mix_matrices, row_stochastic

STEPS = np.arange(61)
ROUNDING = 1e-12


def worst_errors(closed_form, metrics):
    """For each k, the largest ‖estimate − mean(z)‖ over all z with ‖z‖ = 1."""
    n = metrics.nodes
    operators = closed_form(metrics, np.eye(n), STEPS[-1])
    return np.linalg.norm(operators - 1 / n, 2, axis=(1, 2))


@given(mix_matrices())
def test_the_closed_forms_are_the_papers(mix):
    metrics, n = theory.Metrics(map_of(mix)), len(mix)
    z = np.random.default_rng(0).normal(size=(n, 2))
    power = matrix_power(row_stochastic(mix), 7)
    assert np.allclose(theory.pull_sum(metrics, z, 7)[7], power @ inv(np.diag(power.sum(0))) @ z)
    diagonal = np.diag(n * power.diagonal())
    assert np.allclose(theory.pull_diag(metrics, z, 7)[7], power @ inv(diagonal) @ z)


@settings(max_examples=100)
@given(mix_matrices())
def test_proposition_1_bounds_pull_diag(mix):
    metrics = theory.Metrics(map_of(mix))
    bound = theory.pull_diag_bound(metrics, STEPS)
    assert (worst_errors(theory.pull_diag, metrics) <= bound + ROUNDING).all()


@settings(max_examples=100)
@given(mix_matrices())
def test_proposition_2_bounds_the_inverse_column_sums(mix):
    a = row_stochastic(mix)
    worst = max(1 / matrix_power(a, k).sum(axis=0).min() for k in STEPS)
    assert worst <= theory.column_sum_bound(theory.Metrics(map_of(mix))) + ROUNDING


@settings(max_examples=100)
@given(mix_matrices())
def test_lemma_9_bounds_pull_sum(mix):
    metrics = theory.Metrics(map_of(mix))
    bound = theory.pull_sum_bound(metrics, STEPS)
    assert (worst_errors(theory.pull_sum, metrics) <= bound + ROUNDING).all()


def test_pull_diag_spikes_on_ring1_and_pull_sum_does_not():
    metrics = theory.metrics("paper-ring1")
    assert worst_errors(theory.pull_diag, metrics).max() > 1000
    assert worst_errors(theory.pull_sum, metrics).max() < 2


def test_the_formulas_on_a_graph_with_known_metrics():
    n, kappa, gap = 4, 8, 1 - math.sqrt(2) / 2
    assert theory.gossips("skewed:4") == math.ceil((1 + 2 * math.log(8) + 2 * math.log(4)) / gap)
    expected = (4 + math.log(3 * 1000 * n**2 * kappa**2) - math.log(gap)) / gap
    assert theory.warmup("skewed:4", 1000, smoothness=3) == math.ceil(expected)
    bound = theory.lower_bound("skewed:4", 100, smoothness=2, initial_gap=8, sigma=5)
    assert bound == pytest.approx(1 + (1 + math.log(8)) / gap * 0.16)
    assert theory.pull_sum_bound("skewed:4", [0, 9]) == pytest.approx([8**1.5, 1])
    assert theory.pull_diag_bound("cycle:4", [0, 5]) == pytest.approx([5, 0.25])


def test_what_has_no_answer_is_refused():
    with pytest.raises(InputError, match="D_k"):
        theory.pull_diag("skewed:4", np.ones(4), 3)
    with pytest.raises(InputError, match="each of 4 agents"):
        theory.pull_sum("ring:4", np.ones(5), 3)
