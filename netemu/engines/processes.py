"""The processes engine: one OS process an agent, on ZeroMQ over ipc in a private folder."""

import os
import resource
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import cloudpickle

from netemu.driver import Bundle
from netemu.engines.brood import Brood
from netemu.engines.carry import Carrier, has_own_code
from netemu.engines.conductor import Conductor
from netemu.engines.interface import Watcher
from netemu.engines.line import Line
from netemu.engines.wiring import STARTUP_LIMIT, Wiring
from netemu.errors import InputError

_BYTES_AN_AGENT = 12 * 2**20
_THREADS_AN_AGENT = 3
_SPARE_DESCRIPTORS = 64


class Processes:
    def __init__(self) -> None:
        self._brood = Brood()

    def check(self, agents: int, degree: int) -> None:
        require_memory(agents, _BYTES_AN_AGENT, "processes")
        _require(resource.RLIMIT_NPROC, agents * _THREADS_AN_AGENT, "threads", "-u")
        # ZeroMQ aborts the process when descriptors run out, and a PUSH socket takes two.
        descriptors = max(agents, 2 * degree) + _SPARE_DESCRIPTORS
        _require(resource.RLIMIT_NOFILE, descriptors, "open files", "-n")

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None:
        folder = self._brood.folder
        modules = getattr(bundles[0].setup.objective, "modules", ())
        self._brood.order("prepare", list(map(os.fspath, sys.path)), list(modules), len(bundles))
        dumps = Carrier(bundles[0]).dumps if has_own_code(bundles[0]) else cloudpickle.dumps
        with closing(Line(f"ipc://{folder}/observer", bundles)) as line:
            for agent, bundle in enumerate(bundles):
                listeners = {i: f"ipc://{folder}/{i}" for i in bundle.listeners}
                wiring = Wiring(f"ipc://{folder}/{agent}", listeners, line.address)
                (folder / f"{agent}.bundle").write_bytes(dumps((bundle, wiring)))
                self._brood.revive(agent)
            Conductor(line, bundles, self._brood, watcher).run(STARTUP_LIMIT)

    def close(self) -> None:
        self._brood.close()


def require_memory(agents: int, bytes_each: int, what: str) -> None:
    available = next(
        int(line.split()[1]) * 1024
        for line in Path("/proc/meminfo").read_text().splitlines()
        if line.startswith("MemAvailable")
    )
    if (needed := agents * bytes_each) > available:
        raise InputError(
            f"{agents:,} {what} need about {needed / 2**30:.1f} GiB, and "
            f"{available / 2**30:.1f} GiB is free; use --engine sim, or fewer agents"
        )


def _require(limit: int, needed: int, what: str, flag: str) -> None:
    allowed, _ = resource.getrlimit(limit)
    if 0 <= allowed < needed:
        raise InputError(
            f"this run needs {needed:,} {what}, and the limit is {allowed:,}; "
            f"raise it with `ulimit {flag}`, or use --engine sim"
        )
