"""Spreading rows along the one-way links until each agent holds the map.

The map is closed when every sender named by the rows upstream of this agent has a row too.
That takes no knowledge of how many agents there are.

Where a long message is lost more often, the map goes out in pages that each fit one packet.
"""

from collections.abc import Iterable

from netemu.agent.payload import MixingRow, pack_records, pack_row, unpack_records, unpack_row
from netemu.errors import BadFrame

_REPEATS = 2  # of a new row, where frames can be lost
_WHOLE_MAP_EVERY = 32  # frames; nothing else rescues a restarted or cut-off agent
_WHOLE_MAP_EVERY_IDLE = 4
_KEY_BYTES = 6  # beside each record, about


class Flood:
    def __init__(self, me: int, *, lossy: bool, forward: bool, page: int | None = None) -> None:
        self.talkative = lossy  # whether `outgoing` may have anything
        self._me = me
        self._lossy = lossy
        self._forward = forward
        self._records: dict[int, bytes] = {}
        self._upstream = {me}
        self._missing = {me}
        self._unsent: list[set[int]] = [set() for _ in range(1 + _REPEATS * lossy)]
        self._page = page
        self._pages: list[bytes] = []
        self._frames = self._pages_sent = 0

    def row_of(self, agent: int) -> MixingRow | None:
        return unpack_row(self._records[agent]) if agent in self._records else None

    def closed_map(self) -> tuple[tuple[int, bytes], ...] | None:
        """The records of this agent and all upstream of it, once none is missing."""
        if self._missing:
            return None
        return tuple((agent, self._records[agent]) for agent in sorted(self._upstream))

    def publish(self, version: int, row: MixingRow) -> None:
        self._store({self._me: pack_row(version, row)})

    def absorb(self, rows: bytes) -> bool:
        """Keep the records that are newer than those held. Return whether there were any."""
        if rows in self._pages:
            return False
        held = self._records.get
        news = {a: record for a, record in unpack_records(rows).items() if record > held(a, b"")}
        news.pop(self._me, None)  # from before a restart
        if any(agent not in unpack_row(record).senders for agent, record in news.items()):
            raise BadFrame("a row leaves out its own agent")
        if news:
            self._store(news)
        return bool(news)

    def outgoing(self, *, idle: bool) -> bytes:
        """The rows for the next frame."""
        self._frames += 1
        self.talkative = self._lossy
        due = self._unsent[0]
        if self._frames % _WHOLE_MAP_EVERY and not (due or idle or self._page):
            return b""
        if due:
            self._unsent = [*self._unsent[1:], set()]
        every = _WHOLE_MAP_EVERY_IDLE if idle else _WHOLE_MAP_EVERY
        if self._page and not due:
            every = max(every // max(len(self._paginate()), 1), 1)
        if self._lossy and self._frames % every == 0 and self._me in self._records:
            pages = self._paginate()
            self._pages_sent += 1
            return pages[self._pages_sent % len(pages)]
        return self._pack(due) if due else b""

    def _paginate(self) -> list[bytes]:
        if not self._pages and self._me in self._records:
            pages: list[list[int]] = [[]]
            used = 0
            for agent in sorted(self._records) if self._forward else [self._me]:
                size = len(self._records[agent]) + _KEY_BYTES
                if self._page and used and used + size > self._page:
                    pages.append([])
                    used = 0
                pages[-1].append(agent)
                used += size
            self._pages = list(map(self._pack, pages))
        return self._pages

    def _pack(self, agents: Iterable[int]) -> bytes:
        return pack_records({agent: self._records[agent] for agent in sorted(agents)})

    def _store(self, news: dict[int, bytes]) -> None:
        replaces = not self._records.keys().isdisjoint(news)
        self._records.update(news)
        self._pages = []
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
