"""From a varying graph to each agent's own rows of its matrices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netemu.agent.epoch import Weights
from netemu.agent.setup import VaryingRow
from netemu.errors import InputError, ProtocolError
from netemu.topology import Graph, strong_parts
from netemu.topology.varying import Partners, gap_of_gram
from netemu.vectors import Vector
from netemu.weights import Map, Matrix


@dataclass(frozen=True, eq=False)
class Cycle:
    """The matrices that take turns: those of `maps`, in this `order`, each for some `exchanges`."""

    maps: Sequence[Map]
    matrices: Sequence[tuple[Vector, Vector]]
    order: Sequence[int]
    exchanges: int = 1

    def row_of(self, agent: int, spectral_gap: float) -> VaryingRow:
        """The agent's own part."""
        rows = []
        for one, (average, conserve) in zip(self.maps, self.matrices, strict=True):
            edges = one.row(agent)
            senders = tuple(one.senders[edges].tolist())
            rows.append(Weights(senders, average[edges].copy(), conserve[edges].copy()))
        return VaryingRow(rows, self.order, spectral_gap, self.exchanges)

    def listeners_of(self, agent: int) -> list[int]:
        """How many it has in each turn."""
        counts = [int(np.count_nonzero(one.senders == agent)) - 1 for one in self.maps]
        return [counts[place] for place in self.order]

    def gap(self) -> float:
        """θ = 1 − √λ₂(E[WᵀW]) over the cycle."""
        from scipy import sparse

        size, shares = self.maps[0].size, np.bincount(self.order) / len(self.order)
        stacked = sparse.vstack(
            [
                sparse.coo_array((share**0.5 * w, (one.receivers, one.senders)), shape=(size, size))
                for share, one, (w, _) in zip(shares, self.maps, self.matrices, strict=True)
            ],
            format="csr",
        )
        return gap_of_gram(stacked.T @ stacked)


def cycle_of(graph: Graph, matrix: Matrix, protocol: str) -> Cycle:
    """Raise InputError if one of the graph's rounds has no such matrix."""
    assert graph.rounds
    matrices = []
    for place, one in enumerate(graph.rounds.maps):
        try:
            if matrix == "W":
                _require_balance(one)
            matrices.append(one.matrices(matrix))
        except ProtocolError as error:
            iteration = graph.rounds.order.index(place)
            raise InputError(
                f"{protocol} cannot run on the graph that topology.varying gives for iteration "
                f"{iteration}: {error}"
            ) from None
    return Cycle(graph.rounds.maps, matrices, graph.rounds.order)


def partnered_row(partners: Partners, agent: int, spectral_gap: float) -> VaryingRow:
    """The agent averages, half and half, with its partner of each exchange."""
    distinct, order = np.unique(partners[:, agent], return_inverse=True)
    rows = []
    for partner in distinct.tolist():
        senders = tuple(sorted({agent, partner}))
        weights = np.full(len(senders), 1 / len(senders))
        rows.append(Weights(senders, weights, weights))
    return VaryingRow(rows, order.tolist(), spectral_gap)


def _require_balance(one: Map) -> None:
    """A doubly stochastic matrix has weight only on edges that lie on a cycle."""
    if one.two_way or one.doubly_stochastic:
        return
    part_of = np.zeros(one.size, int)
    for number, part in enumerate(strong_parts(one.size, one.senders, one.receivers)):
        part_of[part] = number
    if (part_of[one.senders] != part_of[one.receivers]).any():
        raise ProtocolError(
            "it needs a doubly stochastic W, and some link there has no path back; use push-pull, "
            "or set topology.two_way=true"
        )
