"""Spreading rows along the one-way links until each agent holds the map.

The map is closed when every sender named by the rows upstream of this agent has a row too.
That takes no knowledge of how many agents there are.
"""

from collections.abc import Iterable

from netemu.agent.payload import Row, pack_records, pack_row, unpack_records, unpack_row

_REPEATS = 2  # of a new row, where frames can be lost
_WHOLE_MAP_EVERY = 32  # frames; nothing else rescues a restarted or cut-off agent
_WHOLE_MAP_EVERY_IDLE = 4


class Flood:
    def __init__(self, me: int, *, lossy: bool, forward: bool) -> None:
        self.talkative = lossy  # whether `outgoing` may have anything
        self._me = me
        self._lossy = lossy
        self._forward = forward
        self._records: dict[int, bytes] = {}
        self._upstream = {me}
        self._missing = {me}
        self._unsent: list[set[int]] = [set() for _ in range(1 + _REPEATS * lossy)]
        self._whole = b""
        self._frames = 0

    def row_of(self, agent: int) -> Row | None:
        return unpack_row(self._records[agent]) if agent in self._records else None

    def closed_map(self) -> tuple[tuple[int, bytes], ...] | None:
        """The records of this agent and all upstream of it, once none is missing."""
        if self._missing:
            return None
        return tuple((agent, self._records[agent]) for agent in sorted(self._upstream))

    def publish(self, version: int, row: Row) -> None:
        self._store({self._me: pack_row(version, row)})

    def absorb(self, rows: bytes) -> bool:
        """Keep the records that are newer than those held. Return whether there were any."""
        if rows == self._whole:
            return False
        held = self._records.get
        news = {a: record for a, record in unpack_records(rows).items() if record > held(a, b"")}
        news.pop(self._me, None)  # from before a restart
        for record in news.values():
            unpack_row(record)
        if news:
            self._store(news)
        return bool(news)

    def outgoing(self, *, idle: bool) -> bytes:
        """The rows for the next frame."""
        self._frames += 1
        self.talkative = self._lossy
        due = self._unsent[0]
        if due:
            self._unsent = [*self._unsent[1:], set()]
        every = _WHOLE_MAP_EVERY_IDLE if idle else _WHOLE_MAP_EVERY
        if self._lossy and self._frames % every == 0 and self._me in self._records:
            self._whole = self._whole or self._pack(
                self._records.keys() if self._forward else {self._me}
            )
            return self._whole
        return self._pack(due) if due else b""

    def _pack(self, agents: Iterable[int]) -> bytes:
        return pack_records({agent: self._records[agent] for agent in sorted(agents)})

    def _store(self, news: dict[int, bytes]) -> None:
        replaces = not self._records.keys().isdisjoint(news)
        self._records.update(news)
        self._whole = b""
        self.talkative = True
        for unsent in self._unsent:
            unsent.update(news if self._forward else news.keys() & {self._me})
        if replaces:
            self._upstream, self._missing = {self._me}, {self._me}
        self._explore()

    def _explore(self) -> None:
        while found := [agent for agent in self._missing if agent in self._records]:
            self._missing.difference_update(found)
            named = set[int]().union(*[unpack_row(self._records[a]).senders for a in found])
            self._missing |= named - self._upstream
            self._upstream |= named
