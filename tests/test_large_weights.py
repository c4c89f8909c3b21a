"""The sparse methods of large maps, against dense ones and closed forms."""

import subprocess
import sys
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from netemu.agent.steps import difficulty
from netemu.topology import load_graph
from netemu.weights import Map, gaps
from netemu.weights.edges import SMALL
from tests.dense import map_of, right_perron

N = SMALL + 4


def without(graph, *links):
    found = load_graph(graph).map
    kept = [edge not in links for edge in zip(found.senders, found.receivers, strict=True)]
    return Map(found.senders[kept], found.receivers[kept], found.mix[kept])


SHAPES = {
    "ring": (f"ring:{N}",),
    "path": (f"cycle:{N}", (3, 2), (2, 3)),
    "one-way cut": (f"cycle:{N}", (3, 2)),
    "shortcuts": (f"cycle:{N}+4",),
    "star": (f"star:{N}",),
    "grid": ("grid:13x20",),
    "cut grid": ("grid:13x20", (0, 1)),
    "expander": (f"exponential:{N}", (0, 1)),
}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """BLAS's threads make the dense oracles far slower on a busy machine."""
    import scipy.sparse.linalg  # noqa: F401 (it has a BLAS of its own)

    with threadpool_limits(1):
        yield


@pytest.fixture(params=SHAPES)
def found(request):
    return without(*SHAPES[request.param])


def test_w_and_its_gap(found):
    w = found.dense(found.w)
    assert_allclose([w.sum(axis=0), w.sum(axis=1)], 1, atol=1e-13)
    assert found.gap("W") == pytest.approx(1 - np.linalg.svd(w, compute_uv=False)[1], rel=1e-7)


def test_the_gap_and_the_perron_vector_of_a(found, monkeypatch):
    monkeypatch.setattr(gaps, "_WORTH_SCIPY", N)
    a = found.dense(found.a)
    assert found.gap("A") == pytest.approx(1 - np.sort(abs(np.linalg.eigvals(a)))[-2], rel=1e-6)
    assert_allclose(found.perron, right_perron(a.T), rtol=1e-7)


@pytest.mark.parametrize("shape", ["ring", "one-way cut", "shortcuts"])
def test_the_rough_diameter_is_within_a_half(shape):
    found = without(*SHAPES[shape])
    exact = nx.diameter(nx.DiGraph(zip(found.senders, found.receivers, strict=True)))
    assert exact / 2 <= found.rough_diameter <= exact == found.diameter


def test_a_thin_graph_is_balanced_by_scaling_its_rows_and_columns():
    found = without(*SHAPES["one-way cut"])
    places = np.hstack([np.eye(N)[found.receivers], np.eye(N)[found.senders]])
    logs = np.log(found.w / found.a)
    assert_allclose(places @ np.linalg.lstsq(places, logs)[0], logs, atol=1e-11)


@pytest.mark.parametrize(("own", "semidefinite"), [(2.3, True), (2.2, False), (4, True)])
def test_whether_a_large_w_is_made_lazy(own, semidefinite):
    # The eigenvalues are own + 2 cos θ + 2 cos 2θ, of which the least is own − 9/4.
    mix = own * np.eye(N) + sum(np.roll(np.eye(N), k, axis=0) for k in (-2, -1, 1, 2))
    found = map_of(mix)
    assert np.array_equal(found.psd_w, found.w) == semidefinite


def test_the_smallest_entry_of_a_large_skewed_perron_vector_is_accurate():
    pi = np.sort(load_graph(f"skewed:{N}").map.perron)[::-1]
    assert_allclose(pi / pi[0], 0.5 ** np.arange(N), rtol=1e-12)


def test_nothing_that_a_protocol_or_a_step_asks_for_takes_n_squared():
    found = without("grid:40x40", (0, 1), (1, 0))
    tracemalloc.start()
    try:
        found.gap("psd-W"), found.gap("A"), difficulty(found)
        sums = [found.column_sums(node) for node in range(found.size)]
        assert sum(powers.at(2) for powers in sums) == pytest.approx(found.size)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * found.size**2 / 4


def test_a_cut_cycle_needs_no_scipy():
    script = """
import sys, numpy as np
from netemu.agent.steps import difficulty
from netemu.weights import Map
mix = 2 * np.eye(700) + np.eye(700, k=1) + np.eye(700, k=-1)
mix[0, -1] = 1
found = Map(*np.nonzero(mix)[::-1], mix[mix > 0])
assert found.gap("W") > 0 and difficulty(found) > 0 and "scipy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
