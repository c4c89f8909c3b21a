"""A run's private folder, for its sockets and bundle files."""

import os
import tempfile
from pathlib import Path

_LONGEST_TEMP = 70  # bytes, which leaves room for the rest: a socket's path holds 103 on macOS


def private_folder() -> Path:
    """A new one that only this user can enter, with a path short enough for the sockets in it."""
    if len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMP:
        return Path(tempfile.mkdtemp(prefix="netemu-", dir="/tmp"))
    return Path(tempfile.mkdtemp(prefix="netemu-"))
