"""One copy of the map for all the agents of a process.

The atlas holds the first record of each agent. An agent then holds a bit for each row that it has
heard, and a record of its own only where a row has changed since. It reads no entry without having
its bit, so it knows, sends and is charged just what it would with an atlas to itself.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

from netemu.agent.bitset import Agents, each, set_of
from netemu.agent.epoch import Epoch
from netemu.agent.payload import entry_bytes, header_bytes, pack_records, unpack_row

_MAPS_KEPT = 16  # agents hold different maps only while news spreads
_ROWS_KEPT = 2**14


class Atlas:
    """`first` has each agent's oldest record. If it is `shared`, rows travel without being packed.

    senders_of: the senders that a record names.
    epochs_on: the epochs that have been found on exactly these rows, by member.
    """

    def __init__(self, *, shared: bool = False) -> None:
        self.shared = shared
        self.first: dict[int, bytes] = {}
        self.senders_of: Callable[[bytes], Agents] = lru_cache(_ROWS_KEPT)(_senders_of)
        self.epochs_on: Callable[[Hashable], dict[int, Epoch]] = lru_cache(_MAPS_KEPT)(lambda _: {})
        self._size_bits: dict[int, Agents] = {}  # by power of two, whose entry's size has that bit

    def enter(self, agent: int, record: bytes) -> bool:
        """Keep the record if the agent has none yet. Return whether it is the one that is kept."""
        if agent not in self.first:
            self.first[agent] = record
            for bit in each(entry_bytes(agent, record)):
                self._size_bits[1 << bit] = self._size_bits.get(1 << bit, 0) | 1 << agent
        return self.first[agent] == record

    def entries_bytes(self, agents: Agents) -> int:
        """What these agents' first records take in a frame. It adds them up a bit at a time."""
        total = 0
        for value, having in self._size_bits.items():
            total += value * (agents & having).bit_count()
        return total


@dataclass(slots=True)
class SharedRows:
    """The `rows` of a payload before they are packed. Their length is that of their bytes.

    changed: the records of those `agents` whose row is not the atlas's.
    """

    atlas: Atlas
    agents: Agents
    changed: Mapping[int, bytes]
    _length: int

    @classmethod
    def of(cls, atlas: Atlas, agents: Agents, changed: Mapping[int, bytes]) -> "SharedRows":
        """There must be at least one agent."""
        length = header_bytes(agents.bit_count()) + atlas.entries_bytes(agents)
        for agent, record in changed.items():
            length += entry_bytes(agent, record) - entry_bytes(agent, atlas.first[agent])
        return cls(atlas, agents, changed, length)

    def __len__(self) -> int:
        return self._length

    def __bytes__(self) -> bytes:
        first, changed = self.atlas.first, self.changed
        return pack_records({a: changed.get(a) or first[a] for a in each(self.agents)})


_in_use: ContextVar[Atlas | None] = ContextVar("atlas", default=None)


@contextmanager
def sharing_an_atlas() -> Iterator[None]:
    """The agents that are born within this share one. They must all be of one run."""
    token = _in_use.set(Atlas(shared=True))
    try:
        yield
    finally:
        _in_use.reset(token)


def atlas_for_an_agent() -> Atlas:
    """The one that is being shared, or else a new one."""
    return _in_use.get() or Atlas()


def _senders_of(record: bytes) -> Agents:
    return set_of(unpack_row(record).senders)
