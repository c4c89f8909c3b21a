"""The files of a run folder, and the columns of its tables. docs/results.md explains each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from netemu.metrics.registry import METRICS
from netemu.runfolder.tables import TableRow

FORMAT = 2  # folders of every earlier format can be read

SCENARIO = "scenario.toml"
SUMMARY = "summary.json"
FINAL = "final.npz"
NETWORK = "network.json"  # the graph and what ails it, for the live page
MANIFEST = ".manifest.json"  # the number of rows in each table
SWEEP_INDEX = "cells.csv"  # a folder that has it is a sweep's, and not a run's
# These last only as long as the run.
PIDS = "pids.json"
LOCK = ".lock"
RESERVE = ".reserve"  # room for the last writes, should the disk fill


@dataclass(frozen=True)
class CsvTable:
    """One CSV file. Its `columns` hold numbers, but for the `text`. The `optional` may be empty."""

    file: str
    columns: tuple[str, ...]
    text: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    def fits(self, row: TableRow) -> bool:
        """Whether the row has a value in every column that must have one."""
        return all(row.get(name) is not None or name in self.optional for name in self.columns)


LINK_COUNTS = (
    "sent",
    "lost",
    "late",
    "duplicated",
    "corrupted",
    "overflowed",
    "blocked",
    "bursts",
    "bytes",
)
LINK_DELAYS = ("delay_mean", "delay_p05", "delay_median", "delay_p95")

SAMPLES = CsvTable(
    "metrics.csv",
    ("iteration", "time", "exchanges", "gradients", "bytes", *METRICS),
    optional=tuple(METRICS),
)
AGENTS = CsvTable(
    "agents.csv",
    ("agent", "iterations", "exchanges", "gradients", "distance", "deviation"),
    text=("agent",),
    optional=("distance", "deviation"),
)
LINKS = CsvTable(
    "links.csv",
    ("sender", "receiver", *LINK_COUNTS, *LINK_DELAYS),
    text=("sender", "receiver"),
    optional=LINK_DELAYS,
)
EVENTS = CsvTable(
    "events.csv",
    ("time", "event", "agents", "detail", "fault"),
    text=("event", "agents", "detail"),
    optional=("fault",),
)
UPTIME = CsvTable(  # only of a run in which some link was down
    "uptime.csv",
    ("sender", "receiver", "start", "end", "up"),
    text=("sender", "receiver"),
)
_SINCE_FORMAT_2 = ("iteration", "channel", "last_arrived", "struck_by")
TRACE = CsvTable(
    "trace.csv",
    ("sender", "receiver", "sent", "arrived", "bytes", "fate", *_SINCE_FORMAT_2),
    text=("sender", "receiver", "fate", "channel", "struck_by"),
    optional=("arrived", *_SINCE_FORMAT_2),
)


def logged_names(samples: Sequence[TableRow]) -> list[str]:
    """The columns that a protocol has added to these rows of metrics.csv."""
    return [name for row in samples[-1:] for name in row if name not in SAMPLES.columns]


def samples_table(samples: Sequence[TableRow]) -> CsvTable:
    """metrics.csv, with the logged columns that these rows have."""
    logged = tuple(logged_names(samples))
    return replace(SAMPLES, columns=SAMPLES.columns + logged, optional=SAMPLES.optional + logged)
