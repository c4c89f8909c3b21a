"""The versions of the scenario file.

A file that states its `format`, as a run folder's does, keeps its meaning when a default changes:
loading writes the old default into it. A file that states none gets today's defaults.

To change a default, raise `FORMAT` here and in `Scenario`, and add a step to `_UPGRADES`.
"""

from collections.abc import Callable, Mapping
from typing import Any

from netemu.errors import InputError

FORMAT = 2
Tables = dict[str, Any]


def refuse_later_format(tables: Mapping[str, Any]) -> None:
    """Call this before any other check, since a later format may have keys that are unknown."""
    stated = tables.get("format")
    if isinstance(stated, int) and stated > FORMAT:
        raise InputError(
            f"the scenario has format {stated}, and this netemu reads up to {FORMAT}; "
            "upgrade netemu"
        )


def upgraded(tables: Tables) -> Tables:
    """The same scenario in today's format. A format that never existed is left to validation."""
    for old, upgrade in _UPGRADES.items():
        if tables.get("format") == old:
            tables = upgrade(tables) | {"format": old + 1}
    return tables


def _from_format_1(tables: Tables) -> Tables:
    """In format 1, dgd mixed with A."""
    protocol = tables.get("protocol", {})
    if str(protocol.get("name")).strip().lower() != "dgd":
        return tables
    return tables | {"protocol": {"matrix": "A", **protocol}}


_UPGRADES: dict[int, Callable[[Tables], Tables]] = {1: _from_format_1}  # oldest first
