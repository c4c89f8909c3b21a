"""Rules that choose single messages on a link, to drop, delay or duplicate them.

A rule sees messages in the order of their sending, whatever else becomes of them, and draws no
random number. So it strikes the same ones on every engine.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from netemu.network.frame import Frame
from netemu.network.stamp import Stamp, read_stamp

Action = Literal["drop", "delay", "duplicate"]


@dataclass(frozen=True, slots=True)
class MessageRule:
    """It chooses the messages that meet all its conditions, of which None is no condition.

    since: when it came into force. A fault that repeats has one rule a turn, and so counts afresh.
    delay: that of the message, or of its duplicate.
    iterations: the first and the last.
    count: the most that it strikes on one link.
    source: the fault's place in the scenario, such as "faults[2]".
    """

    action: Action
    since: int = 0
    delay: int = 0
    iterations: tuple[int, int] | None = None
    channel: str | None = None
    count: int | None = None
    source: str = field(default="", compare=False)

    @property
    def reads_stamps(self) -> bool:
        """Whether it needs the senders to stamp their frames."""
        return self.iterations is not None or self.channel is not None

    def fits(self, stamp: Stamp) -> bool:
        """Whether a message is of its iterations and its channel."""
        if self.channel is not None and stamp.channel != self.channel:
            return False
        if self.iterations is None:
            return True
        first, last = self.iterations
        return stamp.iteration is not None and first <= stamp.iteration <= last


class Strike(NamedTuple):
    """What rules do to one message. Of several delays of one kind, the longest counts.

    copy_after: the time from its arrival to that of its duplicate, if it has one.
    by: the rules' actions, as the trace shows them.
    """

    drops: bool
    delay: int
    copy_after: int | None
    by: str


class Tally:
    """What the rules of one link have struck. `sources` are those of the rules that ever have."""

    def __init__(self) -> None:
        self.sources: set[str] = set()
        self._struck = Counter[MessageRule]()
        self._latest: tuple[Frame | None, str] = None, ""  # the last that was struck, and by what

    def strike(self, rules: Sequence[MessageRule], frame: Frame) -> Strike | None:
        """Count a message against each of these rules that chooses it. None if none does."""
        said = read_stamp(frame.stamp)
        chosen = [rule for rule in rules if rule.fits(said) and self._struck[rule] != rule.count]
        if not chosen:
            return None
        self._struck.update(set(chosen))
        self.sources.update(rule.source for rule in chosen)
        actions = sorted({rule.action for rule in chosen})
        strike = Strike(
            drops="drop" in actions,
            delay=_longest(chosen, "delay") or 0,
            copy_after=_longest(chosen, "duplicate"),
            by=" ".join(actions),
        )
        self._latest = frame, strike.by
        return strike

    def struck_by(self, frame: Frame) -> str:
        """What struck the frame that the link has just carried, if anything."""
        latest, by = self._latest
        return by if frame is latest else ""


def _longest(rules: Sequence[MessageRule], action: Action) -> int | None:
    return max((rule.delay for rule in rules if rule.action == action), default=None)
