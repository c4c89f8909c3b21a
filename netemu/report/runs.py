"""The runs of a report: their names, their soundness, and the settings in which they differ."""

import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from netemu.errors import InputError
from netemu.metrics.measures import NAMES
from netemu.recording.agents import AGENT_COLUMNS
from netemu.recording.curve import COLUMNS
from netemu.recording.events import EVENT_COLUMNS
from netemu.recording.traffic import LINK_COLUMNS
from netemu.report.text import caption, describe
from netemu.result import Result

Groups = Mapping[str, Sequence[Result]]
_MAY_BE_EMPTY = {*NAMES, "deviation", *(name for name in LINK_COLUMNS if "delay" in name)}


def name_runs(runs: Sequence[Result]) -> Groups:
    """Each run alone, under its folder's name or else its caption, numbered where they clash."""
    names = [run.folder.resolve().name if run.folder else caption(run.summary) for run in runs]
    clash = max(Counter(names).values()) > 1
    return {
        f"{number}. {name}" if clash else name: [run]
        for number, (name, run) in enumerate(zip(names, runs, strict=True), 1)
    }


def require_whole(run: Result) -> None:
    """Refuse a run whose folder has been cut short or edited out of shape."""
    if damaged := next(_damaged_files(run), None):
        raise InputError(f"cannot report the run in {run.folder}: its {damaged} is damaged")


def differences(groups: Groups) -> list[dict[str, str]]:
    """For each group, its values of the settings that are not the same in all groups."""
    settings = [
        _shared([dict(_flat(tomllib.loads(r.scenario))) for r in g]) for g in groups.values()
    ]
    keys = dict.fromkeys(key for own in settings for key in own)
    varied = [key for key in keys if len({own.get(key) for own in settings}) > 1]
    return [{key: own[key] for key in varied if key in own} for own in settings]


def _damaged_files(run: Result) -> Iterator[str]:
    try:
        describe(run.summary)
    except (KeyError, TypeError, ValueError):
        yield "summary.json"
    try:
        tomllib.loads(run.scenario)
    except tomllib.TOMLDecodeError:
        yield "scenario.toml"
    for name, rows, columns in (
        ("metrics", run.metric_rows, COLUMNS),
        ("links", run.link_rows, LINK_COLUMNS),
        ("events", run.event_rows, EVENT_COLUMNS),
        ("agents", run.agent_rows, AGENT_COLUMNS),
    ):
        for column in columns:
            if any(column not in row or _lacks(row, column) for row in rows):
                yield f"{name}.csv"
    ends = {link[end] for link in run.link_rows for end in ("sender", "receiver")}
    if not run.nodes or ends - set(run.nodes):
        yield "links.csv or final.npz"


def _lacks(row: Mapping[str, Any], column: str) -> bool:
    return row[column] is None and column not in _MAY_BE_EMPTY


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif key == "faults":
            yield key, ", ".join(f"{f.get('kind')} at {f.get('at')}" for f in value) or "none"
        else:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else str(value)


def _shared(settings: Sequence[dict[str, str]]) -> dict[str, str]:
    first, *others = settings
    return {k: value for k, value in first.items() if all(o.get(k) == value for o in others)}
