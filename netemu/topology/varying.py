"""A new W each iteration: every agent averages, half and half, with the one sender it hears."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from netemu.errors import InputError
from netemu.topology.graph import Graph
from netemu.topology.parts import strong_parts
from netemu.topology.shapes import exponential, exponential_offsets
from netemu.vectors import Indices
from netemu.weights import spectral_gap

Partners = NDArray[np.int32]
Varying = Literal["matching", "one-peer"]

# The cycle of matchings is long enough to pass for random, and short enough to draw and to hold.
_MOST_MATCHINGS = 4096
_MOST_ENTRIES = 50_000_000  # rounds times agents, which is 200 MB
_PAIRS_TRIED = 2_000_000  # in one batch of matchings
_SMALLEST_BATCH = 16
_LARGEST_BATCH = 1024
_DENSE = 500  # agents; up to here, dense eigenvalues take less time than importing SciPy


def partners(graph: Graph, kind: Varying, rounds: int, seed: int) -> Partners:
    """For each round of a cycle that the run repeats, the sender that each agent hears.

    An agent that hears nobody has itself. The cycle joins all the agents, unless the run's
    `rounds` are too few for that.
    """
    return _one_peer(graph) if kind == "one-peer" else _matchings(graph, rounds, seed)


def varying_gap(partners: Partners) -> float:
    """θ = 1 − √λ₂(E[WᵀW]) over these rounds."""
    # Each round is a permutation P, so with W = (I + P)/2, WᵀW = (2I + P + Pᵀ)/4.
    rounds, n = partners.shape
    keys, counts = np.unique(np.arange(n) * n + partners, return_counts=True)
    rows, columns = np.divmod(keys, n)
    if n <= _DENSE:
        mean = np.zeros((n, n))
        mean[rows, columns] = counts / rounds
        return max(spectral_gap((2 * np.eye(n) + mean + mean.T) / 4), 0.0)
    from scipy import sparse

    mean = sparse.csr_array((counts / rounds, (rows, columns)), shape=(n, n))
    return gap_of_gram((2 * sparse.eye_array(n) + mean + mean.T) / 4)


def gap_of_gram(gram: Any) -> float:
    """θ = 1 − √λ₂ of a sparse E[WᵀW]."""
    from netemu.topology.spectrum import TooCostly, second_singular_value

    n = gram.shape[0]
    if n <= _DENSE:
        return max(spectral_gap(gram.toarray()), 0.0)
    try:
        return max(1 - second_singular_value(gram.tocsr(), np.full(n, n**-0.5)) ** 0.5, 0.0)
    except TooCostly as error:
        raise InputError(f"the varying matrices have no known θ: {error}") from None


def _one_peer(graph: Graph) -> Partners:
    """The one-peer exponential graph: round k uses the kth offset alone."""
    n = graph.map.size
    expected = exponential(n)
    if not np.array_equal(
        [graph.map.senders, graph.map.receivers], [expected.senders, expected.receivers]
    ):
        raise InputError(
            f"topology.varying=one-peer takes turns over the offsets of exponential:N, and "
            f"{graph.name} has other edges; use exponential:{n}"
        )
    offsets = np.array(exponential_offsets(n) or [0])
    return np.asarray((np.arange(n) - offsets[:, None]) % n, np.int32)


def _matchings(graph: Graph, rounds: int, seed: int) -> Partners:
    """Random maximal matchings, drawn a batch at a time until together they join all agents."""
    edges = graph.map
    if not edges.two_way:
        raise InputError(
            f"topology.varying=matching pairs agents over two-way links, and {graph.name} has "
            "one-way ones; use a graph such as cycle:N, or set topology.two_way=true"
        )
    n = edges.size
    pairs = np.column_stack([edges.senders, edges.receivers])[edges.senders < edges.receivers]
    rng = np.random.default_rng([seed, *b"matching"])
    batch = min(max(_PAIRS_TRIED // (len(pairs) + 1), _SMALLEST_BATCH), _LARGEST_BATCH)
    drawn: list[list[int]] = []
    while len(drawn) < min(_MOST_MATCHINGS, _MOST_ENTRIES // n):
        drawn += [_greedy_matching(n, pairs[rng.permutation(len(pairs))]) for _ in range(batch)]
        cycle = np.array(drawn, np.int32)
        used = np.divmod(np.unique(np.arange(n) * n + cycle), n)
        if len(drawn) >= rounds or len(strong_parts(n, *used)) == 1:
            return cycle
    raise InputError(
        f"{len(drawn):,} random matchings of {graph.name} do not join all its agents; "
        "leave out topology.varying, or use a graph with no large hub"
    )


def _greedy_matching(n: int, pairs: Indices) -> list[int]:
    """Each node's partner, or itself. NetworkX's greedy matching cannot be given this order."""
    partner = list(range(n))
    for i, j in zip(*pairs.T.tolist(), strict=True):
        if partner[i] == i and partner[j] == j:
            partner[i], partner[j] = j, i
    return partner
