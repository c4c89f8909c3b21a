"""How still an agent holds its row while its links keep changing.

Each change of a row starts the protocol afresh, so a row that followed every change would never let
it get far. But a link that comes and goes is only a bursty link, which running sums put up with.
So an agent that has lately seen changes keeps silent senders in its row, and lets the row change
only at times that grow further apart, as OSPF throttles its floods. Its row then becomes the union
of the links that recur. On a quiet network there is no hold, and a few outages begin none.

Only a sender that is heard counts as a change. So a dead one never lengthens the hold, and leaves.
"""

# Where silences are independent, the chance that one is k times the longest of the m before it is
# about m^-k. So with 4, a live sender is given up on early in a run, or never.
SILENCES_IN_A_TIMEOUT = 4
_LULLS_IN_A_CALM = 4  # by the same reasoning, for the times between changes
_OUTAGES_OF_UNREST = 4  # fewer are accidents, which are best healed at once


class Hold:
    """`time` is the silence that any sender is allowed, or 0 while the network is quiet."""

    def __init__(self) -> None:
        self.time = 0
        self._outages = 0
        self._last_change = 0
        self._longest_silence = 0
        self._longest_lull = 0

    def note_return(self, now: int, silence: int, timeout: int) -> None:
        """A sender is heard after a `silence` that is past its link's own `timeout`."""
        last, self._last_change = self._last_change, now
        self._longest_silence = max(self._longest_silence, silence)
        if self._outages:
            self._longest_lull = max(self._longest_lull, now - last)
        # Senders that come back together have had one outage, such as a partition.
        if not self._outages or now - last > timeout:
            self._outages += 1
        if self._outages >= _OUTAGES_OF_UNREST:
            self.time = SILENCES_IN_A_TIMEOUT * self._longest_silence

    def note_calm(self, now: int) -> None:
        """Every sender in the row is being heard. If that has lasted, the hold ends."""
        calm = max(self.time, _LULLS_IN_A_CALM * self._longest_lull)
        if self._outages > 1 and now - self._last_change > calm:
            self.time = self._outages = self._longest_silence = self._longest_lull = 0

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
        return self._longest_silence // 4 if self.time else 0
