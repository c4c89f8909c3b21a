"""The faults that `agents.churn` makes. No scenario lists them, so they are not among `KINDS`."""

from netemu.faults.kinds import Crash, Pause
from netemu.units import NEVER


class Absence(Pause):
    """An agent goes away, and comes back with its state."""

    kind = "leave"
    ending = "return"

    @property
    def routine(self) -> bool:
        return self.until != NEVER


class Replacement(Crash):
    """An agent goes away, and a new one with its data takes its place."""

    kind = "leave"
    ending = "join"
