"""A run folder, as the plain values that the page draws."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from netemu.errors import InputError
from netemu.live import connect
from netemu.metrics.registry import METRICS
from netemu.report import text
from netemu.runfolder import layout as files
from netemu.runfolder.lock import launcher_is_gone
from netemu.runfolder.reading import read_rows, read_summary
from netemu.runfolder.tables import TableRow
from netemu.topology.graph import Graph, make_map
from netemu.topology.layout import is_drawable, layout
from netemu.watch.curve import GrowingCurve, finite
from netemu.watch.events import condensed
from netemu.watch.paced import Paced

_EVENTS_SHOWN = 200  # the latest
_MEASURES = {name: {"label": one.label, "error": one.is_error} for name, one in METRICS.items()}

Plain = dict[str, Any]


class RunView:
    """Every method raises InputError if the folder cannot be read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._curve = GrowingCurve(folder / files.SAMPLES.file)
        self._state = Paced(self._read_state, self._version)
        self._links = Paced(self._read_links, self._version)

    def state(self, edition: int = 0, rows: int = 0) -> Plain:
        """The run as it stands, for a page that has so many rows of that edition of the curve."""
        with self._reading():
            return self._state.get() | {"curve": self._curve.after(edition, rows)}

    @cached_property
    def graph(self) -> Plain | None:
        """The agents' names and places, and the links. None if there are too many to draw."""
        with self._reading():
            stored = self._network(read_summary(self.folder))["graph"]
            if stored is None:
                return None
            names, given = tuple(stored["names"]), stored["positions"]
            links = make_map(len(names), stored["senders"], stored["receivers"])
            graph = Graph("", names, links, positions=None if given is None else np.array(given))
            return {**stored, "positions": layout(graph).round(4).tolist()}

    def link(self, sender: str, receiver: str) -> list[tuple[str, str]]:
        """What has been counted on one link so far, as labelled figures."""
        with self._reading():
            link = self._links.get().get((sender, receiver))
        if not link or not link["sent"]:
            return []
        figures = [("sent", f"{link['sent']:,}"), ("lost", f"{link['lost'] / link['sent']:.1%}")]
        if link["delay_mean"]:
            figures.append(("mean delay", text.seconds(link["delay_mean"])))
        return figures

    def expire(self) -> None:
        """The run has changed, so do not answer from what was read before."""
        self._state.expire()
        self._links.expire()

    def _version(self) -> object:
        """Each checkpoint ends with the summary. A killed launcher changes only the lock."""
        summary = (self.folder / files.SUMMARY).stat()
        curve = (self.folder / files.SAMPLES.file).stat()
        written = summary.st_ino, summary.st_mtime_ns, summary.st_size, curve.st_size
        return written, launcher_is_gone(self.folder)

    def _read_state(self) -> Plain:
        summary = read_summary(self.folder)
        running = summary["status"] == "running"
        self._curve.update(over=not running)
        network = self._network(summary)
        events = list(condensed(read_rows(self.folder, files.EVENTS, summary)))
        return {
            "running": running,
            "outcome": summary["verdict"] if summary["status"] == "finished" else summary["status"],
            "title": f"{summary['protocol']} on {summary['topology']}",
            "setting": f"{summary['problem']} · {summary['engine']} · {summary['clock']} clock",
            "headline": text.headline(summary),
            "figures": list(_figures(summary, network["time"])),
            "progress": network["progress"],
            "conditions": network["conditions"],
            "agents": self._agents(summary) if network["graph"] else None,
            "measures": _MEASURES,
            "events": events[-_EVENTS_SHOWN:],
            "has_earlier_events": len(events) > _EVENTS_SHOWN,
            "refusal": connect(self.folder).refusal(),
        }

    def _agents(self, summary: Plain) -> Plain:
        """An agent's error is its distance to the optimum, where that is known."""
        rows = read_rows(self.folder, files.AGENTS, summary)
        known = any(row["distance"] is not None for row in rows)
        column = "distance" if known else "deviation"
        return {
            "measure": "distance to the optimum" if known else "distance to the agents' mean",
            "follows": "distance" if known else "consensus_error",  # the column of the curve
            "errors": [finite(row[column]) for row in rows],
            "iterations": [row["iterations"] for row in rows],
        }

    def _read_links(self) -> dict[tuple[str, str], TableRow]:
        rows = read_rows(self.folder, files.LINKS, read_summary(self.folder))
        return {(row["sender"], row["receiver"]): row for row in rows}

    def _network(self, summary: Plain) -> Plain:
        try:
            stored: Plain = json.loads((self.folder / files.NETWORK).read_bytes())
        except FileNotFoundError:
            return self._network_from_tables(summary)
        return stored

    def _network_from_tables(self, summary: Plain) -> Plain:
        """A folder of format 1 has no network.json."""
        names = [row["agent"] for row in read_rows(self.folder, files.AGENTS, summary)]
        number = {name: i for i, name in enumerate(names)}
        links = self._links.get()
        graph = {
            "names": names,
            "senders": [number[sender] for sender, _ in links],
            "receivers": [number[receiver] for _, receiver in links],
            "positions": None,
        }
        missing = [number[name] for name in summary["missing"]]
        return {
            "time": summary["emulated_seconds"],
            "progress": float(summary["status"] == "finished"),
            "graph": graph if is_drawable(len(names), len(links)) else None,
            "conditions": [{"state": "missing", "cause": "", "agents": missing, "links": []}],
        }

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"cannot read the run in {self.folder}: {cause}") from None


def _figures(summary: Plain, seconds: float) -> Iterator[tuple[str, str]]:
    agents = summary["agents"]
    yield "emulated time", text.seconds(seconds)
    yield "iterations", f"{summary['iterations']:,}"
    yield "agents", f"{agents - len(summary['missing']):,} of {agents:,}"
    yield "sent", text.volume(summary["bytes"])
    if summary["messages_sent"]:
        yield "lost", f"{summary['messages_lost'] / summary['messages_sent']:.1%}"
