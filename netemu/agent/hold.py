"""How still an agent holds its row while the network keeps changing.

Each change of a row starts the protocol afresh, so rows that followed every change would never let
it get far. But a link that comes and goes is only a bursty link, which running sums put up with.
So an agent that has lately seen changes keeps silent senders in its row, and lets the row change
only at times that grow further apart, as OSPF throttles its floods. Its row then becomes the union
of the links that recur. On a quiet network there is no hold, and a few outages begin none.

Only a link that comes counts as a change, and never one that goes. So a dead agent lengthens no
hold, and leaves.
"""

from dataclasses import dataclass

# Where silences are independent, the chance that one is k times the longest of the m before it is
# about m^-k. So with 4, a live sender is given up on early in a run, or never.
SILENCES_IN_A_TIMEOUT = 4
_LULLS_IN_A_CALM = 4  # by the same reasoning, for the times between changes
# Fewer than these are accidents, which are best healed at once.
_OUTAGES_OF_UNREST = 4  # of the agent's own links
_GROWTHS_OF_UNREST = 8  # of the map
_AGE_IN_SILENCES = 8  # so the hold is half the age of the map's unrest, and epochs thin out
_SETTLINGS_IN_A_SILENCE = 4


@dataclass(slots=True)
class _Series:
    """Changes of one kind. Those that come close together have one cause, and count once."""

    count: int = 0
    first: int = 0
    last: int = 0
    longest_lull: int = 0

    def add(self, now: int, together: int) -> None:
        if not self.count:
            self.count, self.first = 1, now
        elif now - self.last > together:
            self.count += 1
            self.longest_lull = max(self.longest_lull, now - self.last)
        self.last = now

    def is_over(self, now: int, least: int) -> bool:
        return now - self.last > max(least, _LULLS_IN_A_CALM * self.longest_lull)


class Hold:
    """`time` is the silence that any sender is allowed, or 0 while the network is quiet."""

    def __init__(self) -> None:
        self.time = 0
        self._outages = _Series()
        self._growths = _Series()
        self._longest_silence = 0
        self._links = self._most_links = 0  # in the map, now and ever
        self._depleted_at = 0  # when the map last fell below its most links

    def note_return(self, now: int, silence: int, timeout: int) -> None:
        """A sender is heard after a `silence` that is past its link's own `timeout`."""
        self._outages.add(now, together=timeout)
        self._longest_silence = max(self._longest_silence, silence)
        if self.time or self._outages.count >= _OUTAGES_OF_UNREST:
            self.time = SILENCES_IN_A_TIMEOUT * self._longest_silence

    def note_map(self, now: int, links: int, flood: int) -> None:
        """A new map has so many links. One change takes `flood` to be noticed and spread.

        On a large network each agent's own outages may be rare, and their epochs still frequent.
        """
        before, most = self._links, self._most_links
        self._links, self._most_links = links, max(links, most)
        if links < before == most:
            self._depleted_at = now
        if not before or links <= before:
            return
        self._growths.add(now, together=flood)
        if self._growths.count >= _GROWTHS_OF_UNREST:
            silence = (now - self._growths.first) // _AGE_IN_SILENCES
            if links <= most:  # these links have come back, so their outage has been seen
                silence = min(silence, now - self._depleted_at + flood)
            self._longest_silence = max(self._longest_silence, silence)
            self.time = SILENCES_IN_A_TIMEOUT * self._longest_silence

    def note_calm(self, now: int) -> None:
        """Every sender in the row is being heard. If that has lasted, the hold ends.

        The counts stay, so one more change brings it back, and then for longer.
        """
        if self.time and all(one.is_over(now, self.time) for one in (self._outages, self._growths)):
            self.time = self._longest_silence = 0

    def next_opening(self, now: int) -> int:
        """When a change of the row that is wanted `now` may be made.

        Openings are the multiples of a power of two, so agents whose holds differ still share
        most of them, and their changes make one epoch.
        """
        if not self.time:
            return now
        spacing = 1 << (self._longest_silence.bit_length() - 1)
        return now - now % spacing + spacing

    @property
    def settling(self) -> int:
        """How long to wait after one changed row, for the others of the same opening."""
        return self._longest_silence // _SETTLINGS_IN_A_SILENCE if self.time else 0
