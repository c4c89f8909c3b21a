"""An epoch: one strongly connected part of the map, for as long as no row upstream changes.

Its name is a hash of those rows *with their versions*. So a name never comes back, even when
the graph does, and two agents that agree on a name have each started afresh exactly once under it.
Hashing the edges alone would let a restarted agent's new sums meet its neighbours' old ones.
"""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Self

import numpy as np

from netemu.agent.payload import MixingRow, pack_records, unpack_row
from netemu.components import strong_components
from netemu.vectors import Vector
from netemu.weights import Map, Matrix, metropolis


@dataclass(frozen=True, eq=False)
class Epoch:
    """`members` and `map` are None where agents skip the flood, and have one epoch only.

    rows: of the members, with any senders that are not members.
    """

    name: bytes = b""
    members: tuple[int, ...] | None = None
    map: Map | None = None
    rows: Mapping[int, MixingRow] | None = None

    @classmethod
    def of_all(cls, found: Map) -> Self:
        """The epoch in which every agent of this map takes part."""
        return cls(b"", tuple(range(found.size)), found)

    @cached_property
    def fingerprint(self) -> str:
        """Names the members and their map without revealing them, whatever the rows' versions."""
        assert self.map is not None
        return blake2b(f"{self.map.fingerprint} {self.members}".encode(), digest_size=8).hexdigest()


@dataclass(frozen=True)
class Weights:
    """One agent's row of each matrix, over `senders`, which are sorted and include itself."""

    senders: tuple[int, ...]
    average: Vector
    conserve: Vector


@lru_cache(maxsize=16)  # so that the map and what it caches outlast a change, and a run
def epoch_of(records: tuple[tuple[int, bytes], ...]) -> Epoch:
    """The epoch of the agents that all these rows are upstream of."""
    rows = {agent: unpack_row(record) for agent, record in records}
    members = tuple(sorted(_last_part(rows)))
    name = blake2b(pack_records(dict(records)), digest_size=8).digest()
    own_rows = {agent: rows[agent] for agent in members}
    return Epoch(name, members, map_of(own_rows), own_rows)


@lru_cache(maxsize=16)
def over_two_way_links(epoch: Epoch) -> Epoch:
    """The epoch with no one-way link in its map, if the others still join all its members.

    The two ends of a link that comes and goes need not agree on it, however long they wait.
    """
    rows = epoch.rows
    if not rows or not epoch.map or epoch.map.two_way:
        return epoch
    mutual = {}
    for agent, row in rows.items():
        heard = dict(zip(*row, strict=True))
        senders = tuple(one for one in heard if one in rows and agent in rows[one].senders)
        mutual[agent] = MixingRow(senders, tuple(heard[sender] for sender in senders))
    if len(_last_part(mutual)) < len(rows):
        return epoch
    return replace(epoch, map=map_of(mutual))


def map_of(rows: Mapping[int, MixingRow]) -> Map:
    """The map among these agents, which are in order. Other senders are left out."""
    place = {agent: i for i, agent in enumerate(rows)}
    edges = [
        (place[sender], place[agent], mix if len(rows) > 1 else 1.0)
        for agent, row in rows.items()
        for sender, mix in zip(*row, strict=True)
        if sender in place
    ]
    senders, receivers, mix = zip(*edges, strict=True)
    return Map(np.array(senders), np.array(receivers), np.array(mix, dtype=float))


def weights_in(epoch: Epoch, me: int, matrix: Matrix) -> Weights:
    """The agent's rows of the matrices that its protocol mixes with, from the epoch's map."""
    assert epoch.map and epoch.members
    edges = epoch.map.row(bisect_left(epoch.members, me))
    average, conserve = epoch.map.matrices(matrix)
    senders = tuple(epoch.members[sender] for sender in epoch.map.senders[edges])
    return Weights(senders, average[edges], conserve[edges])


def local_weights(me: int, row: MixingRow, sizes: list[int] | None) -> Weights:
    """The row of A, or of Metropolis-Hastings' W given the sizes of the senders' own rows."""
    if sizes is None:
        weights = np.array(row.mix) / sum(row.mix)
    else:
        weights = metropolis(np.array(sizes), np.array(len(sizes)))
        weights[row.senders.index(me)] += 1 - weights.sum()
    return Weights(row.senders, weights, weights)


def _last_part(rows: Mapping[int, MixingRow]) -> list[int]:
    """The part that has all the others upstream of it, and that none of them hears."""
    return strong_components({agent: row.senders for agent, row in rows.items()})[0]
