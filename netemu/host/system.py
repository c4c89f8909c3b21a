"""What Windows cannot do: a node needs POSIX's signals and event loop, and `processes` its fork."""

import sys

from netemu.errors import InputError

WINDOWS = sys.platform == "win32"


def require_posix(what: str, way_out: str = "run it in WSL") -> None:
    """Raise InputError on Windows. Call it before importing what Windows does not have."""
    if WINDOWS:
        raise InputError(f"{what} does not run on Windows; {way_out}")
