import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from numpy.linalg import matrix_power
from numpy.testing import assert_allclose

from netemu.errors import ProtocolError
from netemu.weights import perron_vector, spectral_gap
from tests.dense import map_of, mix_matrices, right_perron, row_stochastic


def cycle(n, own):
    return own * np.eye(n) + np.roll(np.eye(n), 1, axis=0) + np.roll(np.eye(n), -1, axis=0)


def skewed(n):
    mix = np.roll(np.eye(n), 1, axis=1)
    mix[:, 0] += 1
    return mix


@given(mix_matrices())
def test_a_is_the_mix_normalised_by_row(mix):
    edges = map_of(mix)
    assert_allclose(edges.dense(edges.a), row_stochastic(mix))
    for node in range(len(mix)):
        assert edges.senders[edges.row(node)].tolist() == np.flatnonzero(mix[node]).tolist()


@given(mix_matrices())
def test_the_shape_agrees_with_networkx(mix):
    edges = map_of(mix)
    assert edges.diameter == nx.diameter(nx.DiGraph(mix))
    assert edges.two_way == np.array_equal(mix > 0, mix.T > 0)
    assert edges.hears_itself


def test_the_diameter_of_more_nodes_than_bits_in_a_word():
    assert map_of(np.eye(130) + np.roll(np.eye(130), 1, axis=0)).diameter == 129


@given(mix_matrices())
def test_column_sums_and_diagonals_are_those_of_the_powers(mix):
    edges, a = map_of(mix), row_stochastic(mix)
    for node in (0, len(mix) - 1):
        sums, diagonals = edges.column_sums(node), edges.diagonals(node)
        for k in (70, 0, 1, 2, 31, 32, 33, 3000):
            assert sums.at(k) == pytest.approx(matrix_power(a, k)[:, node].sum(), rel=1e-10)
            assert diagonals.at(k) == pytest.approx(matrix_power(a, k)[node, node], rel=1e-10)


def test_column_sums_have_the_same_bits_whether_or_not_agents_share_a_map():
    mix = np.eye(40) + np.roll(np.eye(40), 1, axis=0)
    mix[20, 0] = 1
    shared = map_of(mix)
    shared.column_sums(0).at(5000)
    late, alone = shared.column_sums(7), map_of(mix).column_sums(7)
    assert [late.at(k) for k in range(5000)] == [alone.at(k) for k in range(5000)]


def test_powers_stop_once_they_have_settled():
    sums = map_of(np.array([[1.0, 1], [1, 3]])).column_sums(0)
    assert sums.at(10**12) == pytest.approx(2 / 3)


@given(mix_matrices())
def test_the_perron_vector_is_the_left_eigenvector(mix):
    assert_allclose(map_of(mix).perron, right_perron(row_stochastic(mix).T), rtol=1e-8)


def test_the_smallest_entry_of_a_skewed_perron_vector_is_accurate():
    pi = perron_vector(row_stochastic(skewed(200)))
    assert_allclose(pi / pi[0], 0.5 ** np.arange(200), rtol=1e-12)


@given(mix_matrices())
def test_w_is_doubly_stochastic_on_the_same_edges(mix):
    edges = map_of(mix)
    w = edges.dense(edges.w)
    assert_allclose(w.sum(axis=0), 1, atol=1e-14)
    assert_allclose(w.sum(axis=1), 1, atol=1e-12)
    assert np.array_equal(w > 0, mix > 0)


@given(mix_matrices(two_way=True, weighted=False))
def test_w_is_metropolis_hastings_on_a_plain_two_way_graph(mix):
    degrees = mix.sum(axis=1) - 1
    expected = (mix - np.eye(len(mix))) / (1 + np.maximum.outer(degrees, degrees))
    expected += np.diag(1 - expected.sum(axis=1))
    edges = map_of(mix)
    assert_allclose(edges.dense(edges.w), expected, atol=1e-14)


def test_w_is_a_scaling_of_a_on_a_one_way_graph():
    mix = np.array([[1.0, 0, 1, 1], [1, 1, 0, 0], [0, 2, 1, 0], [1, 0, 1, 1]])
    rows = np.ones(4)
    for _ in range(2000):
        columns = 1 / (rows @ mix)
        rows = 1 / (mix @ columns)
    edges = map_of(mix)
    assert_allclose(edges.dense(edges.w), rows[:, None] * mix * columns, atol=1e-12)


def test_unfinished_balancing_still_conserves_sums():
    edges = map_of(np.array([[1.0, 0, 1], [5, 1, 0], [1, 1, 1]]))
    assert_allclose(edges.dense(edges.balanced(1)).sum(axis=0), 1, atol=1e-15)


def test_edges_that_carry_no_w_are_refused():
    edges = map_of(skewed(5))
    assert not edges.hears_itself
    with pytest.raises(ProtocolError, match="doubly stochastic"):
        edges.matrices("W")


def test_psd_w_is_lazy_only_where_it_has_to_be():
    kept, lazy = map_of(cycle(6, own=2)), map_of(cycle(6, own=1))
    assert_allclose(kept.dense(kept.psd_w), cycle(6, own=2) / 4)
    assert_allclose(lazy.dense(lazy.psd_w), (np.eye(6) + cycle(6, own=1) / 3) / 2)
    with pytest.raises(ProtocolError, match="two-way"):
        map_of(np.eye(3) + np.roll(np.eye(3), 1, axis=0)).matrices("psd-W")


@given(mix_matrices())
def test_push_pull_conserves_with_weights_from_the_out_degrees(mix):
    edges = map_of(mix)
    average, conserve = edges.matrices("push-pull")
    assert_allclose(edges.dense(average), row_stochastic(mix))
    assert_allclose(edges.dense(conserve), (mix > 0) / (mix > 0).sum(axis=0))


def test_the_fingerprint_tells_edges_and_weights_apart():
    prints = [map_of(mix).fingerprint for mix in (cycle(5, 1), cycle(5, 2), np.ones((5, 5)))]
    assert len(set(prints)) == 3
    assert map_of(cycle(5, 1)).fingerprint == prints[0]


def test_the_spectral_gap_of_a_cycle():
    w = cycle(20, own=2) / 4
    assert spectral_gap(w.T @ w) == pytest.approx(np.sin(np.pi / 20) ** 2)
    assert spectral_gap(np.ones((1, 1))) == 1
