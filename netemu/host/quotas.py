"""The limits on threads and open files, on POSIX. ZeroMQ aborts a process that meets either."""

import resource
import sys
from contextlib import suppress

import psutil

from netemu.errors import InputError
from netemu.host import cgroups

_MACOS_OPEN_MAX = 10_240  # the most that every macOS grants, though it calls its limit infinite
_SPARE_DESCRIPTORS = 64
_SPARE_THREADS = 4  # the launcher's: ZeroMQ's two, the progress bar's and a stop's watchdog


def allow_most_open_files() -> None:
    """Raise the soft limit as far as it goes, for this process and those that it starts."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    except (ValueError, OSError):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, _MACOS_OPEN_MAX), hard))


def require_open_files(more: int, otherwise: str) -> None:
    """Raise the limit, and InputError if so many more than are open now still do not fit."""
    allow_most_open_files()
    needed = psutil.Process().num_fds() + more + _SPARE_DESCRIPTORS
    _require(resource.RLIMIT_NOFILE, needed, "open files", f"`ulimit -n`, or {otherwise}")


def require_threads(processes: int, threads_each: int, otherwise: str) -> None:
    """Raise InputError unless so many more processes can start, with their threads."""
    threads = processes * threads_each + _SPARE_THREADS
    free = cgroups.free_threads()
    if threads > free:
        raise InputError(
            f"this run needs {threads:,} threads, and the limit of this container or job leaves "
            f"{free:,}; raise it, as with Docker's --pids-limit, or {otherwise}"
        )
    way_out = f"`ulimit -u`, or {otherwise}"
    if sys.platform == "linux":
        _require(resource.RLIMIT_NPROC, threads, "threads", way_out)
    else:
        _require(resource.RLIMIT_NPROC, processes, "processes", way_out)


def _require(limit: int, needed: int, what: str, way_out: str) -> None:
    allowed, _ = resource.getrlimit(limit)
    if allowed != resource.RLIM_INFINITY and allowed < needed:
        raise InputError(
            f"this run needs {needed:,} {what}, and the limit is {allowed:,}; "
            f"raise it with {way_out}"
        )
