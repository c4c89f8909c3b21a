"""What a launcher needs of this host: memory, threads, descriptors and a folder for sockets."""

import os
import tempfile
from pathlib import Path

from netemu.host import quotas
from netemu.host.memory import require_free_memory
from netemu.host.quotas import allow_most_open_files as allow_most_open_files

_INSTEAD = "use --engine sim"
_LONGEST_TEMP = 70  # bytes, which leaves room for the rest: a socket's path holds 103 on macOS


def private_folder() -> Path:
    """A new one that only this user can enter, with a path short enough for the sockets in it."""
    if len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMP:
        return Path(tempfile.mkdtemp(prefix="netemu-", dir="/tmp"))
    return Path(tempfile.mkdtemp(prefix="netemu-"))


def require_memory(agents: int, bytes_each: int, what: str) -> None:
    """Raise InputError unless so many of `what`, such as "processes", fit in the free memory."""
    require_free_memory(agents * bytes_each, f"{agents:,} {what}", f"{_INSTEAD}, or fewer agents")


def require_threads(needed: int) -> None:
    """Raise InputError if so many cannot start."""
    quotas.require_threads(needed, 1, _INSTEAD)


def require_open_files(needed: int) -> None:
    """Raise InputError if a process may not open so many."""
    quotas.require_open_files(needed, _INSTEAD)
