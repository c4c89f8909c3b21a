"""The memory of a process and all its descendants, with shared pages counted once (PSS)."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks.bench import AGENT, PEAK, Figures

_SHORTEST_PAUSE = 0.02  # seconds
_PAUSE_A_READING = 9  # times the cost of a reading, so that watching takes a tenth of a core


class Reading(NamedTuple):
    """In MB. `spike` is the most that any one process has held, even between two readings."""

    total: float
    spike: float
    agents: list[float]


@contextmanager
def watch_memory(pid: int) -> Iterator[Figures]:
    """The figures are filled in when the block ends."""
    figures: Figures = {}
    readings: list[Reading] = []
    over = threading.Event()

    def watch() -> None:
        while True:
            began = time.thread_time()
            with suppress(psutil.NoSuchProcess):
                readings.append(_read(psutil.Process(pid)))
            cost = time.thread_time() - began
            if over.wait(max(_SHORTEST_PAUSE, _PAUSE_A_READING * cost)):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield figures
    finally:
        over.set()
        watcher.join()
    if readings:
        figures[PEAK] = max(max(reading.total, reading.spike) for reading in readings)
        # An agent's share of the common pages is true only while all the agents are there.
        fullest = max((r.agents for r in readings), key=lambda agents: (len(agents), sum(agents)))
        if fullest:
            figures[AGENT] = median(fullest)


def _read(root: psutil.Process) -> Reading:
    total, spike, agents = 0.0, 0.0, []
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess, ProcessLookupError, FileNotFoundError):
            own = _megabytes(process.pid, "smaps_rollup", "Pss")
            total += own
            spike = max(spike, _megabytes(process.pid, "status", "VmHWM"))
            if own and process.name().startswith("netemu:"):
                agents.append(own)
    return Reading(total, spike, agents)


def _megabytes(pid: int, file: str, name: str) -> float:
    found = re.search(rf"^{name}:\s+(\d+) kB", Path(f"/proc/{pid}/{file}").read_text(), re.M)
    return int(found[1]) * 1024 / 1e6 if found else 0.0
