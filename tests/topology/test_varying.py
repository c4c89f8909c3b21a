import numpy as np
import pytest

from netemu.errors import InputError
from netemu.topology import load_graph
from netemu.topology.varying import partners, varying_gap


def matrices(heard):
    identity = np.eye(heard.shape[1])
    return [(identity + identity[senders]) / 2 for senders in heard]


def test_one_peer_averages_exactly_in_log_n_rounds():
    heard = partners(load_graph("exponential:8"), "one-peer", 100, seed=0)
    assert heard[:, 0].tolist() == [7, 6, 4]
    assert np.allclose(np.linalg.multi_dot(matrices(heard)), 1 / 8)


def test_matchings_pair_neighbours_and_use_every_link():
    graph = load_graph("grid:3x3")
    heard = partners(graph, "matching", 100, seed=0)
    assert heard.dtype == np.int32
    assert all(np.array_equal(row[row], np.arange(9)) for row in heard)
    assert {(j, i) for row in heard for i, j in enumerate(row) if i != j} == set(graph.edges)
    assert np.array_equal(heard, partners(graph, "matching", 5000, seed=0))
    assert not np.array_equal(heard, partners(graph, "matching", 100, seed=1))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("cycle:7", "matching"),
        ("exponential:12", "one-peer"),
        pytest.param("exponential:520", "one-peer", marks=pytest.mark.slow),
    ],
)
def test_the_gap_is_that_of_the_mean_gram_matrix(name, kind):
    heard = partners(load_graph(name), kind, 100, seed=0)
    gram = np.mean([w.T @ w for w in matrices(heard)], axis=0)
    assert varying_gap(heard) == pytest.approx(1 - np.sqrt(np.linalg.eigvalsh(gram)[-2]))


@pytest.mark.parametrize("kind", ["matching", "one-peer"])
def test_one_agent_hears_itself(kind):
    heard = partners(load_graph("exponential:1"), kind, 10, seed=0)
    assert not heard.any() and varying_gap(heard) == 1


@pytest.mark.parametrize(
    ("kind", "advice"), [("matching", "two_way"), ("one-peer", "exponential:5")]
)
def test_a_graph_that_does_not_fit_is_refused(kind, advice):
    with pytest.raises(InputError, match=advice):
        partners(load_graph("ring:5"), kind, 10, seed=0)
