"""The [[faults]] entries that are made by hand, and what healing makes of them.

Healing changes nothing of the past: the entries that come out describe the same agents and links
up to that moment as those that went in.
"""

from typing import Any, TypeVar

from pydantic import ValidationError

from netemu.errors import InputError
from netemu.faults import Fault
from netemu.faults.kinds import Partition
from netemu.scenario.faults import FaultTable
from netemu.scenario.fields import Table
from netemu.scenario.links import AgentName, LinkName
from netemu.scenario.load import explain
from netemu.units import SECOND

T = TypeVar("T", bound=Table)

_FIRST_REACH = 30 * SECOND
_NOTICE = 10 * SECOND  # by which drivers are told of further turns before they are due


class Selection(Table):
    """The agents and links to heal. With neither key, it is all of them."""

    nodes: list[AgentName] | None = None
    links: list[LinkName] | None = None

    @property
    def is_everything(self) -> bool:
        """An empty list selects nothing."""
        return self.nodes is None and self.links is None


def checked(table: type[T], keys: Any) -> T:
    """The table with these keys, or an InputError as a scenario would give."""
    try:
        return table.model_validate(keys)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def begun(table: FaultTable, now: int) -> FaultTable:
    """An entry whose times count from now, with times that count from T₀."""
    until = None if table.until is None else now + table.until
    return table.model_copy(update={"at": now, "until": until})


def healed(table: FaultTable, which: Selection, now: int) -> list[FaultTable]:
    """The entries that take this one's place, of which any that ends now is the first.

    Healing one of two crashed agents leaves an entry for each. A partition is no sum of its agents'
    own partitions, so it ends as a whole.
    """
    if table.until is not None and table.until <= now:
        return [table]
    ended = table.model_copy(update={"until": now})
    if which.is_everything:
        return [ended]
    chosen, others = {}, {}
    for key in ("nodes", "links"):
        named, wanted = getattr(table, key) or [], getattr(which, key) or []
        chosen[key] = [name for name in named if name in wanted] or None
        others[key] = [name for name in named if name not in wanted] or None
    if not any(chosen.values()):
        return [table]
    if not any(others.values()) or table.kind == Partition.kind:
        return [ended]
    return [ended.model_copy(update=chosen), table.model_copy(update=others)]


def reach(fault: Fault, now: int) -> int:
    """The time up to which a fault's turns are needed by now.

    A run may be given an hour and stopped in a minute, and the launcher does nothing else while it
    makes turns. So they are made as the run gets to them, for twice as long each time.
    """
    length = _FIRST_REACH
    while fault.at + length < now + _NOTICE:
        length *= 2
    return fault.at + length


def in_words(fault: Fault) -> str:
    """Such as "degrade 0 → 1 (loss 0.5)"."""
    words = f"{fault.kind} {', '.join(fault.named) or 'on all links'}"
    return f"{words} ({fault.detail})" if fault.detail else words
