"""An agent's row: the senders that it has counted in its inbox, and not yet given up on.

This is a failure detector with one timeout a link. The timeout starts at what the link's declared
loss and delay can explain, and grows with the silences that the link has shown. Where links keep
coming and going, one `Hold` for the whole row takes over.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from netemu.agent.hold import SILENCES_IN_A_TIMEOUT, Hold
from netemu.agent.payload import MixingRow
from netemu.units import MILLISECOND, NEVER

# Under a hold, the share by which links that merely quicken the mixing must add to a row. Rare
# links go on turning up for ever, and this bounds the epochs that they begin.
_WORTH_AN_EPOCH = 0.5
# TCP doubles its wait with each packet that it loses in a row, so its silences have a heavy tail.
# This allows for four more losses than any stall so far has had.
_STALLS_IN_A_TIMEOUT = 2**4
_SHORTEST_STALL = 200 * MILLISECOND  # Linux's least retransmission timeout


@dataclass(frozen=True, slots=True)
class LinkTerms:
    """What comes with each message about the link that carried it.

    mix: the raw weight of the link.
    timeout: the silence after which its sender leaves the row.
    adaptive: the timeout may grow.
    longest_stall: how long the link may hold messages back to resend one, as TCP does.
    """

    mix: float
    timeout: int = NEVER
    adaptive: bool = True
    longest_stall: int = 0

    def with_stalls(self, longest: int) -> Self:
        """The terms of a link on TCP. Its first stall may be a long one, so it expects a stall."""
        if not self.adaptive:
            return self
        expected = min(_STALLS_IN_A_TIMEOUT * _SHORTEST_STALL, longest)
        return replace(self, timeout=max(self.timeout, expected), longest_stall=longest)


@dataclass(slots=True)
class _Sender:
    terms: LinkTerms
    timeout: int
    silence: int = 0
    alive: bool = True  # it has been heard since it was last given up on
    in_row: bool = False


class Neighbours:
    """The agent notes each sender in `heard`, and now and then calls `count`."""

    def __init__(self, me: int, self_mix: float) -> None:
        self.heard: dict[int, LinkTerms] = {}  # since the last count
        self.hold = Hold()
        self.can_stall = False  # whether some link may hold messages back to resend one
        self._me = me
        self._self_mix = self_mix
        self._senders: dict[int, _Sender] = {}  # all that were ever heard
        self._listened = 0  # in all, which is how long a new sender has been silent
        self._opening = NEVER  # when the row may next change, if a change is wanted

    @property
    def row(self) -> MixingRow:
        """The senders that are in the row now, and the agent itself."""
        mix = {name: sender.terms.mix for name, sender in self._senders.items() if sender.in_row}
        mix[self._me] = self._self_mix
        senders = tuple(sorted(mix))
        return MixingRow(senders, tuple(mix[sender] for sender in senders))

    @property
    def timeouts(self) -> list[int]:
        """Those of the links that have one, apart from any hold."""
        return [sender.timeout for sender in self._senders.values() if sender.timeout != NEVER]

    def count(self, now: int, listened: int, members: Collection[int]) -> bool:
        """Take in who spoke during the last `listened` of time. Return whether the row changed.

        `members` are the agents that this one works with already.
        """
        heard, hold = self.heard, self.hold
        self._listened += listened
        for name, terms in heard.items():
            self._hear(now, name, terms)
        moved, calm = [], True
        for name, sender in self._senders.items():
            if name not in heard:
                sender.silence += listened
                if sender.alive and sender.silence > sender.timeout:
                    sender.alive = sender.terms.adaptive and sender.silence <= hold.time
                    calm = False
            if sender.alive != sender.in_row:
                moved.append(name)
        heard.clear()
        if hold.time and moved and self._can_wait(moved, members):
            moved = []
        if calm and not moved:
            hold.note_calm(now)
        return self._move(now, moved)

    def note_map(self, now: int, links: int, flood: int) -> None:
        """A new map has so many links, and a row takes about `flood` to spread."""
        terms = [sender.terms for sender in self._senders.values()]
        timeouts = [one.timeout for one in terms if one.adaptive and one.timeout != NEVER]
        if timeouts:
            self.hold.note_map(now, links, flood + max(timeouts))

    def _can_wait(self, moved: list[int], members: Collection[int]) -> bool:
        """Whether these are only a few more links from agents that are reached already."""
        if any(self._senders[name].in_row or name not in members for name in moved):
            return False
        in_row = sum(sender.in_row for sender in self._senders.values())
        return len(moved) < _WORTH_AN_EPOCH * in_row

    def _move(self, now: int, senders: list[int]) -> bool:
        """Let these join or leave the row, if the hold allows it. Return whether they did."""
        if not senders:
            self._opening = NEVER
            return False
        if self._opening == NEVER:
            self._opening = self.hold.next_opening(now)
        if now < self._opening:
            return False
        self._opening = NEVER
        for name in senders:
            self._senders[name].in_row = self._senders[name].alive
        return True

    def _hear(self, now: int, name: int, terms: LinkTerms) -> None:
        if name not in self._senders:
            self._senders[name] = _Sender(terms, terms.timeout)
            self.can_stall |= terms.longest_stall > 0
            if terms.adaptive and self._listened > terms.timeout:
                self.hold.note_return(now, self._listened, terms.timeout)
        sender = self._senders[name]
        silence, sender.silence, sender.alive = sender.silence, 0, True
        if not silence or not terms.adaptive:
            return
        if silence > terms.timeout:
            self.hold.note_return(now, silence, terms.timeout)
        if self.hold.time:
            sender.timeout = terms.timeout  # the hold does the learning, and can end
            return
        # An outage only doubles it, or one long cut would hide any later crash.
        learnt = SILENCES_IN_A_TIMEOUT * silence if sender.in_row else 2 * sender.timeout
        stall = min(_STALLS_IN_A_TIMEOUT * silence, terms.longest_stall)
        sender.timeout = min(max(sender.timeout, learnt, stall), NEVER)
