"""Spreading rows along the one-way links until each agent holds the map.

A row is passed on when it is news. Where frames can be lost, the map is also repeated for ever, a
page at a time, since nothing else rescues a restarted or cut-off agent. Both are bounded, so a
frame does not grow with the network. Where a long message is lost more often, a page is one packet.
"""

from collections import deque
from itertools import chain, pairwise

from netemu.agent.atlas import SharedRows
from netemu.agent.bitset import Agents, below, each, first, set_of
from netemu.agent.epoch import Epoch
from netemu.agent.known_map import KnownMap
from netemu.agent.payload import MixingRow, entry_bytes, header_bytes, pack_row, unpack_row

REPEATS = 2  # of a new row, where frames can be lost; the pages make up for longer bursts
MOST_NEWS = 1024  # rows in one frame. Any more wait for the next.
PAGE_ROWS = 128  # so a map of up to so many agents is repeated whole
PAGE_EVERY = 32  # frames
PAGE_EVERY_IDLE = 4  # an agent with no epoch has nothing better to send
PAGE_EVERY_AMID_NEWS = 16  # unless it has news, and one page is not the whole map
_CHANGES_KEPT = 16  # the latest, which go with every page and so never wait for their own


class Flood:
    """Which of the rows that one agent knows are due to be sent.

    repeats: frames can be lost, so new rows are repeated, and so is the whole map, for ever.
    forwards: it passes on the rows of others, and not only its own.
    page: the most bytes of the map to repeat in one frame.
    """

    def __init__(self, me: int, *, repeats: bool, forwards: bool, page: int | None = None) -> None:
        self.talkative = repeats  # whether `outgoing` may have anything
        self.known = KnownMap(me)
        self._me = me
        self._repeats = repeats
        self._forwards = forwards
        # The agents whose rows are to be sent at least once more, at least twice more, and so on.
        self._due: list[Agents] = [0] * (1 + REPEATS * repeats)
        self._page_bytes = page
        self._page_rows = PAGE_ROWS  # that the last page had room for
        self._page_start = me  # so that a listener's senders are at different pages
        self._frames = 0
        self._has_row = self._has_closed = False
        self._changes: deque[int] | None = None  # since a large map first closed
        self._hurried_pages = 0

    def epoch(self) -> Epoch | None:
        """None until the map is closed."""
        epoch = self.known.epoch()
        if epoch:
            self._has_closed = True
        return epoch

    def publish(self, version: int, row: MixingRow) -> None:
        """Replace this agent's own row."""
        self._has_row = True
        self._spread(self.known.store({self._me: pack_row(version, row)}))

    def absorb(self, rows: bytes | SharedRows) -> bool:
        """Keep the records that are newer than those held. Return whether there were any."""
        news = self.known.absorb(rows)
        if news and self._forwards:
            self._spread(news)
        return bool(news)

    def outgoing(self, *, idle: bool) -> bytes | SharedRows:
        """The rows for the next frame: the new ones, a page of the map, or nothing."""
        self._frames += 1
        agents = self._take_news() if self._due[0] else 0
        if not self._repeats:
            self.talkative = bool(self._due[0])
        elif self._page_is_due(idle=idle, has_news=bool(agents)):
            if self._page_bytes:
                agents = self._next_packet(self._page_bytes)
            else:
                agents |= self._next_page()
        return self.known.rows(agents) if agents else b""

    @property
    def _repeated(self) -> Agents:
        return self.known.held if self._forwards else 1 << self._me

    def _spread(self, news: Agents) -> None:
        self.talkative = True
        self._due = [due | news for due in self._due]
        if self._has_closed and self._repeats and not self._page_bytes:
            self._note_changes(news)

    def _note_changes(self, agents: Agents) -> None:
        """Keep a map of many pages from healing only as fast as they come round."""
        pages = -(-self.known.held.bit_count() // PAGE_ROWS)
        if pages == 1:
            return
        if self._changes is None:
            self._changes = deque(maxlen=_CHANGES_KEPT)
        for agent in each(agents):
            self._changes.append(agent)
            # A listener with a new row may have restarted, or been cut off, and lack any row.
            if agent != self._me and self._me in unpack_row(self.known.record(agent)).senders:
                self._hurried_pages = (1 + REPEATS) * pages

    def _take_news(self) -> Agents:
        due = self._due
        news = first(due[0], MOST_NEWS)
        if news == due[0]:
            self._due = [*due[1:], 0]
        else:
            self._due = [now & ~news | later & news for now, later in pairwise([*due, 0])]
        return news

    def _page_is_due(self, *, idle: bool, has_news: bool) -> bool:
        if self._hurried_pages:
            self._hurried_pages -= 1
            return True
        every = PAGE_EVERY_IDLE if idle else PAGE_EVERY
        if has_news:
            if not self._page_bytes and self._repeated.bit_count() > PAGE_ROWS:
                every = max(every, PAGE_EVERY_AMID_NEWS)
        elif self._page_bytes and self._has_row:
            # Packets come more often, so that the whole map still takes no longer.
            pages = -(-self._repeated.bit_count() // self._page_rows)
            every = max(every // pages, 1)
        return self._frames % every == 0 and self._has_row

    def _next_page(self) -> Agents:
        """The next rows in turn, going round, and the latest changes."""
        held, start = self._repeated, self._page_start
        if held.bit_count() <= PAGE_ROWS:
            return held
        page = last = first(held >> start, PAGE_ROWS) << start
        if room := PAGE_ROWS - page.bit_count():
            last = first(held, room)
        self._page_start = last.bit_length()
        return page | last | set_of(set(self._changes or ()))

    def _next_packet(self, room: int) -> Agents:
        """As many of the next rows in turn as fit, and at least one."""
        earlier = below(self._repeated, self._page_start)
        packet, used = 0, header_bytes(PAGE_ROWS)
        for agent in chain(each(self._repeated ^ earlier), each(earlier)):
            used += entry_bytes(agent, self.known.record(agent))
            if packet and used > room:
                break
            packet |= 1 << agent
            self._page_start = agent + 1
        self._page_rows = packet.bit_count()
        return packet
