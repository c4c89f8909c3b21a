"""Spreading rows along the one-way links until each agent holds the map.

The map is closed when every sender named by the rows upstream of this agent has a row too.
That takes no knowledge of how many agents there are.

Where a long message is lost more often, the map goes out in pages that each fit one packet.
"""

from collections.abc import Iterable

from netemu.agent.payload import MixingRow, pack_records, pack_row, unpack_records, unpack_row
from netemu.errors import BadFrame

REPEATS = 2  # of a new row, where frames can be lost; the whole map makes up for longer bursts
WHOLE_MAP_EVERY = 32  # frames; nothing else rescues a restarted or cut-off agent
WHOLE_MAP_EVERY_IDLE = 4  # an agent with no epoch has nothing better to send
_KEY_BYTES = 6  # beside each record, about


class Flood:
    """The records that one agent holds, each a row with its version, and which are due to be sent.

    repeats: frames can be lost, so new rows are repeated, and so is the whole map, for ever.
    forwards: it passes on the rows of others, and not only its own.
    page: the most bytes of the map to repeat in one frame.
    """

    def __init__(self, me: int, *, repeats: bool, forwards: bool, page: int | None = None) -> None:
        self.talkative = repeats  # whether `outgoing` may have anything
        self._me = me
        self._repeats = repeats
        self._forwards = forwards
        self._records: dict[int, bytes] = {}
        self._upstream = {me}  # the agents that can reach this one, as far as is known
        self._missing = {me}  # those of them whose row has not come
        # The agents whose rows go into the next frame, and into each of the repeats after it.
        self._due: list[set[int]] = [set() for _ in range(1 + REPEATS * repeats)]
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
        """Replace this agent's own row."""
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
        """The rows for the next frame: a page of the whole map, the new rows, or nothing."""
        self._frames += 1
        self.talkative = self._repeats
        new = self._due[0]
        if new:
            self._due = [*self._due[1:], set()]
        if self._repeats and self._page_is_due(idle=idle, has_news=bool(new)):
            return self._next_page()
        return self._pack(new) if new else b""

    def _page_is_due(self, *, idle: bool, has_news: bool) -> bool:
        every = WHOLE_MAP_EVERY_IDLE if idle else WHOLE_MAP_EVERY
        if self._page and not has_news:
            # Pages come more often, so that the whole map still takes no longer.
            every = max(every // max(len(self._paginated()), 1), 1)
        return self._frames % every == 0 and self._me in self._records

    def _next_page(self) -> bytes:
        pages = self._paginated()
        self._pages_sent += 1
        return pages[self._pages_sent % len(pages)]

    def _paginated(self) -> list[bytes]:
        """The packed pages, which are kept until a record changes."""
        if not self._pages and self._me in self._records:
            pages: list[list[int]] = [[]]
            used = 0
            for agent in sorted(self._records) if self._forwards else [self._me]:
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
        to_send = news.keys() if self._forwards else news.keys() & {self._me}
        for due in self._due:
            due.update(to_send)
        if replaces:  # a changed row may have cut some agents off, so search afresh
            self._upstream, self._missing = {self._me}, {self._me}
        self._search_upstream()

    def _search_upstream(self) -> None:
        """Breadth first, from the missing rows that have now come."""
        while found := [agent for agent in self._missing if agent in self._records]:
            self._missing.difference_update(found)
            named = set[int]().union(*[unpack_row(self._records[a]).senders for a in found])
            self._missing |= named - self._upstream
            self._upstream |= named
