"""An agent's row: the senders that it has counted in its inbox, and not yet given up on.

This is a failure detector with one timeout a link. The timeout starts at what the link's declared
loss and delay can explain, and grows with the silences that the link has shown.
"""

from dataclasses import dataclass

from netemu.agent.payload import MixingRow
from netemu.units import NEVER

# Where losses are independent, the chance that a silence is k times the longest of the m before it
# is about m^-k. So with 4, a live sender is given up on early in a run, or never.
_SILENCES_IN_A_TIMEOUT = 4


@dataclass(frozen=True, slots=True)
class LinkTerms:
    """What comes with each message about the link that carried it.

    mix: the raw weight of the link.
    timeout: the silence after which its sender leaves the row.
    adaptive: the timeout may grow.
    """

    mix: float
    timeout: int = NEVER
    adaptive: bool = True


@dataclass(slots=True)
class _Sender:
    mix: float
    timeout: int
    silence: int = 0
    in_row: bool = False


class Neighbours:
    """The agent notes each sender in `heard`, and now and then calls `count`."""

    def __init__(self, me: int, self_mix: float) -> None:
        self.heard: dict[int, LinkTerms] = {}  # since the last count
        self._me = me
        self._self_mix = self_mix
        self._senders: dict[int, _Sender] = {}  # all that were ever heard

    @property
    def row(self) -> MixingRow:
        """The senders that are in the row now, and the agent itself."""
        mix = {name: sender.mix for name, sender in self._senders.items() if sender.in_row}
        mix[self._me] = self._self_mix
        senders = tuple(sorted(mix))
        return MixingRow(senders, tuple(mix[sender] for sender in senders))

    @property
    def timeouts(self) -> list[int]:
        """Those of the links that have one."""
        return [sender.timeout for sender in self._senders.values() if sender.timeout != NEVER]

    def count(self, listened: int) -> bool:
        """Take in who spoke during the last `listened` of time. Return whether the row changed."""
        changed = False
        for name, sender in self._senders.items():
            if sender.in_row and name not in self.heard:
                sender.silence += listened
                sender.in_row = sender.silence <= sender.timeout
                changed |= not sender.in_row
        for name, terms in self.heard.items():
            changed |= self._hear(name, terms)
        self.heard.clear()
        return changed

    def _hear(self, name: int, terms: LinkTerms) -> bool:
        """Return whether the sender has joined the row."""
        if name not in self._senders:
            self._senders[name] = _Sender(terms.mix, terms.timeout)
        sender = self._senders[name]
        if sender.silence and terms.adaptive:
            # An outage only doubles it, or one long cut would hide any later crash.
            learnt = (
                _SILENCES_IN_A_TIMEOUT * sender.silence if sender.in_row else 2 * sender.timeout
            )
            sender.timeout = min(max(sender.timeout, learnt), NEVER)
        joined = not sender.in_row
        sender.silence, sender.in_row = 0, True
        return joined
