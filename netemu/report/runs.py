"""The runs of a report: their names, their soundness, and the settings in which they differ."""

import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from netemu.errors import InputError
from netemu.metrics.registry import COMPARED_BY
from netemu.report.text import caption, describe
from netemu.runfolder.record import RunRecord

Groups = Mapping[str, Sequence[RunRecord]]  # runs under a label, such as one setting's seeds


def name_runs(runs: Sequence[RunRecord]) -> Groups:
    """Each run alone, under its folder's name or else its caption, numbered where they clash."""
    names = [run.folder.resolve().name if run.folder else caption(run.summary) for run in runs]
    clash = max(Counter(names).values()) > 1
    return {
        f"{number}. {name}" if clash else name: [run]
        for number, (name, run) in enumerate(zip(names, runs, strict=True), 1)
    }


def require_whole(run: RunRecord) -> None:
    """Refuse a run whose folder has been edited out of shape."""
    for damaged in _damaged_files(run):
        raise InputError(f"cannot report the run in {run.folder}: its {damaged} is damaged")


def common_error(runs: Sequence[RunRecord]) -> str:
    """The most telling error that every run has measured."""
    firsts = [run.metric_rows[0] for run in runs if run.metric_rows]
    for name in COMPARED_BY:
        if all(row[name] is not None for row in firsts):
            return name
    return "distance"


def differences(groups: Groups) -> list[dict[str, str]]:
    """For each group, its values of the settings that are not the same in all groups."""
    settings = [_shared([_settings(run) for run in group]) for group in groups.values()]
    keys = dict.fromkeys(key for own in settings for key in own)
    varied = [key for key in keys if len({own.get(key) for own in settings}) > 1]
    return [{key: own[key] for key in varied if key in own} for own in settings]


def _damaged_files(run: RunRecord) -> Iterator[str]:
    try:
        describe(run.summary)
    except (KeyError, TypeError, ValueError):
        yield "summary.json"
    try:
        tomllib.loads(run.scenario)
    except tomllib.TOMLDecodeError:
        yield "scenario.toml"
    ends = {link[end] for link in run.link_rows for end in ("sender", "receiver")}
    if not run.nodes or ends - set(run.nodes):
        yield "links.csv or final.npz"


def _settings(run: RunRecord) -> dict[str, str]:
    """Its scenario, by dotted key."""
    return dict(_flat(tomllib.loads(run.scenario)))


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif key == "faults":
            yield key, ", ".join(f"{f.get('kind')} at {f.get('at')}" for f in value) or "none"
        elif isinstance(value, bool):
            yield prefix + key, str(value).lower()
        else:
            yield prefix + key, str(value)


def _shared(settings: Sequence[dict[str, str]]) -> dict[str, str]:
    first, *others = settings
    return {k: value for k, value in first.items() if all(o.get(k) == value for o in others)}
