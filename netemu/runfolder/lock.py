"""Telling whether the launcher of a run is alive.

It holds a lock on a file in the run folder, which the system releases however the process ends.
Unlike a process id, a lock is never reused, and it shows from outside a container too.
"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from netemu.runfolder.layout import LOCK

if sys.platform == "win32":
    import msvcrt

    def _lock(file: BinaryIO, *, shared: bool) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _lock(file: BinaryIO, *, shared: bool) -> None:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


def hold_lock(folder: Path) -> BinaryIO:
    """The lock is held until the file that is returned is closed."""
    file = (folder / LOCK).open("wb")
    with suppress(OSError):  # some network file systems have no locks
        _lock(file, shared=False)
    return file


def launcher_is_gone(folder: Path) -> bool:
    """False where the file system cannot tell."""
    try:
        with (folder / LOCK).open("rb") as file:
            _lock(file, shared=True)
    except FileNotFoundError:
        return True
    except OSError:
        return False
    return True
