"""The rows that one agent has heard, and the epoch that they make once they are closed.

The map is closed when every sender named by the rows upstream of this agent has a row too.
That takes no knowledge of how many agents there are.
"""

from collections.abc import Mapping

from netemu.agent.atlas import SharedRows, atlas_for_an_agent
from netemu.agent.bitset import Agents, each
from netemu.agent.epoch import Epoch, epoch_of
from netemu.agent.payload import MixingRow, unpack_records, unpack_row
from netemu.errors import BadFrame


class KnownMap:
    """`held` are the agents whose record, a row with its version, has come."""

    def __init__(self, me: int) -> None:
        self.held: Agents = 0
        self._me = me
        self._atlas = atlas_for_an_agent()
        self._changed: dict[int, bytes] = {}  # the records that are newer than the atlas's
        self._changed_agents: Agents = 0
        self._last_rows: tuple[Agents, bytes | SharedRows] = 0, b""
        # The search upstream, which stops at a missing row and goes on when that has come.
        self._upstream: Agents = 1 << me
        self._followed: Agents = 0  # those upstream whose senders have been added
        self._latest: Agents = 0

    def record(self, agent: int) -> bytes:
        """Empty if none has come."""
        if not self.held >> agent & 1:
            return b""
        return self._changed.get(agent) or self._atlas.first[agent]

    def row_of(self, agent: int) -> MixingRow | None:
        record = self.record(agent)
        return unpack_row(record) if record else None

    def rows(self, agents: Agents) -> bytes | SharedRows:
        """The records of these agents, all of them held, for a payload."""
        last_agents, rows = self._last_rows
        if agents != last_agents:
            changed = agents & self._changed_agents
            records = {agent: self._changed[agent] for agent in each(changed)} if changed else {}
            rows = SharedRows.of(self._atlas, agents, records)
            if not self._atlas.shared:
                rows = bytes(rows)
            self._last_rows = agents, rows
        return rows

    def absorb(self, rows: bytes | SharedRows) -> Agents:
        """Keep the records of others that are newer than those held, and return whose they are."""
        if isinstance(rows, SharedRows):
            first_heard = rows.agents & ~self.held
            if first_heard:
                first_heard &= ~(1 << self._me)
            records = self._newer(rows.changed) if rows.changed else {}
        elif rows == self._last_rows[1]:
            return 0
        else:
            first_heard, records = 0, self._newer(unpack_records(rows))
            if any(agent not in unpack_row(record).senders for agent, record in records.items()):
                raise BadFrame("a row leaves out its own agent")
        return self.store(records, first_heard) if records or first_heard else 0

    def store(self, records: Mapping[int, bytes], from_atlas: Agents = 0) -> Agents:
        """Keep these records, and the atlas's of some more agents. Return all whose they are."""
        recorded = 0
        for agent, record in records.items():
            recorded |= 1 << agent
            if not self._atlas.enter(agent, record):
                self._changed[agent] = record
                self._changed_agents |= 1 << agent
        if recorded & self._followed:  # a changed row may have cut some agents off
            self._upstream, self._followed = 1 << self._me, 0
        news = recorded | from_atlas
        self.held |= news
        self._latest |= news
        self._last_rows = 0, b""
        return news

    def epoch(self) -> Epoch | None:
        """That of this agent's row and all the rows upstream of it, once none is missing."""
        if self._upstream & ~self.held:
            return None
        found = self._atlas.epochs_on((self.held, frozenset(self._changed.items())))
        if self._me not in found:
            if not self._search_upstream():
                return None
            epoch = epoch_of(tuple((agent, self.record(agent)) for agent in each(self._upstream)))
            found.update(dict.fromkeys(epoch.members or (), epoch))
        return found[self._me]

    def _newer(self, records: Mapping[int, bytes]) -> dict[int, bytes]:
        """Without this agent's own, which may be from before a restart."""
        news = {agent: record for agent, record in records.items() if record > self.record(agent)}
        news.pop(self._me, None)
        return news

    def _search_upstream(self) -> bool:
        """Follow rows until one names a missing row. Return whether none does."""
        missing, latest = ~self.held, self._latest
        self._latest = 0
        while unfollowed := self._upstream ^ self._followed:
            # The rows that came last are the furthest, and the likeliest to name a missing one.
            agent = (unfollowed & latest or unfollowed).bit_length() - 1
            senders = self._atlas.senders_of(self.record(agent))
            self._followed |= 1 << agent
            self._upstream |= senders
            if senders & missing:
                return False
        return True
