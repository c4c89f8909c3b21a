"""The [[faults]] entries that are made by hand, and what healing makes of them.

Healing changes nothing of the past: the entries that come out describe the same agents and links
up to that moment as those that went in.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ValidationError

from netemu.errors import InputError
from netemu.faults import Fault
from netemu.scenario.faults import FaultTable
from netemu.scenario.fields import Table
from netemu.scenario.links import AgentName, LinkName
from netemu.scenario.load import explain

T = TypeVar("T", bound=Table)

Place = Callable[[FaultTable], Fault]  # an entry's fault on the run's graph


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


def healed(table: FaultTable, which: Selection, now: int, place: Place) -> list[FaultTable]:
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
    if not any(others.values()):
        return [ended]
    halves = [ended.model_copy(update=chosen), table.model_copy(update=others)]
    first, second = map(place, halves)
    return halves if first.edges | second.edges == place(table).edges else [ended]


def in_words(fault: Fault) -> str:
    """Such as "degrade 0 → 1 (loss 0.5)"."""
    words = f"{fault.kind} {', '.join(fault.named) or 'on all links'}"
    return f"{words} ({fault.detail})" if fault.detail else words
