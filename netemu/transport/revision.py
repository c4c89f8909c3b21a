"""What a driver is told when a fault is injected or healed: its own part of the new schedule.

It travels as a pickle that can name only the classes of `netemu.network`, which are data. So a new
link setting needs no line here, and no order can make a node run code of the sender's choosing.
"""

import io
import pickle
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from netemu.driver import Bundle
from netemu.network import Health, LinkModel

_DATA_PACKAGE = "netemu.network."
_ARRAYS = {("array", "array"), ("array", "_array_reconstructor")}  # of a Mahimahi file's times


class Revision(NamedTuple):
    """All the changes since T₀: of the agent's health, and of struck in-links, by their senders.

    stamps: some fault chooses messages by their stamps, so the driver must give them.
    """

    health: tuple[tuple[int, Health], ...]
    links: Mapping[int, tuple[tuple[int, LinkModel | None], ...]]
    stamps: bool

    def applied_to(self, bundle: Bundle) -> Bundle:
        """The bundle with these faults. Its `setup`, which is all that the agent sees, stays."""
        links = tuple(
            replace(link, changes=self.links.get(link.sender, link.changes))
            for link in bundle.links
        )
        return replace(bundle, health=self.health, links=links, stamps=bundle.stamps or self.stamps)


def pack_revision(revision: Revision) -> bytes:
    """For a Revise order."""
    return pickle.dumps(tuple(revision))


def unpack_revision(packed: bytes) -> Revision:
    """Raise pickle.UnpicklingError if it names anything but data."""
    return Revision(*_DataUnpickler(io.BytesIO(packed)).load())


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _ARRAYS:
            return super().find_class(module, name)
        if module.startswith(_DATA_PACKAGE):
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"a revision cannot hold {module}.{name}")
