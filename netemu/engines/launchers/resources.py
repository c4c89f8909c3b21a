"""What a launcher needs of this host: memory, threads, descriptors and a folder for sockets."""

import os
import resource
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from netemu.errors import InputError

_LONGEST_TEMP = 70  # bytes, which leaves room for the rest: a socket's path holds 103 on macOS


def private_folder() -> Path:
    """A new one that only this user can enter, with a path short enough for the sockets in it."""
    if len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMP:
        return Path(tempfile.mkdtemp(prefix="netemu-", dir="/tmp"))
    return Path(tempfile.mkdtemp(prefix="netemu-"))


def allow_most_open_files() -> None:
    """Raise the soft limit to the hard one, for this process and those that it starts."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS refuses its own "unlimited"
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def require_memory(agents: int, bytes_each: int, what: str) -> None:
    """Raise InputError unless so many of `what`, such as "containers", fit in the free memory."""
    needed, available = agents * bytes_each, psutil.virtual_memory().available
    if needed > available:
        raise InputError(
            f"{agents:,} {what} need about {needed / 2**30:.1f} GiB, and "
            f"{available / 2**30:.1f} GiB is free; use --engine sim, or fewer agents"
        )


def require_threads(needed: int) -> None:
    """Raise InputError if the user may not have so many. ZeroMQ would abort the process."""
    _require(resource.RLIMIT_NPROC, needed, "threads", "-u")


def require_open_files(needed: int) -> None:
    """Raise InputError if a process may not have so many. ZeroMQ would abort it."""
    _require(resource.RLIMIT_NOFILE, needed, "open files", "-n")


def _require(limit: int, needed: int, what: str, flag: str) -> None:
    allowed, _ = resource.getrlimit(limit)
    if allowed != resource.RLIM_INFINITY and allowed < needed:
        raise InputError(
            f"this run needs {needed:,} {what}, and the limit is {allowed:,}; "
            f"raise it with `ulimit {flag}`, or use --engine sim"
        )
