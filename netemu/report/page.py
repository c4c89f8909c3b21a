"""Filling in the template, and writing the page."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from netemu.errors import InputError
from netemu.report import pictures, sections
from netemu.report.figures import one_line
from netemu.report.plots import line_style
from netemu.report.runs import Groups, common_error, differences, require_whole
from netemu.report.text import caption, facts, headline
from netemu.runfolder.record import RunRecord

# How a report begins, so that it is known from a file that must not be overwritten.
_MARK = b'<meta name="generator" content="netemu'
_MARK_WITHIN = 200  # bytes
_MOST_IN_DETAIL = 8  # groups with a graph and tables of their own


def write_report(groups: Groups, path: Path, title: str = "", notes: Sequence[str] = ()) -> None:
    """Write one page for these runs. Raise InputError if one is damaged, or `path` is taken."""
    _require_replaceable(path)
    for group in groups.values():
        for run in group:
            require_whole(run)
    page = _render(groups, title, notes)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write the report {path}: {error.strerror}") from None


def _require_replaceable(path: Path) -> None:
    """Only an earlier report may be overwritten."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                if _MARK in file.read(_MARK_WITHIN):
                    return
        taken = path.exists()
    except OSError as error:
        raise InputError(f"cannot write the report {path}: {error.strerror}") from None
    if taken:
        raise InputError(f"{path} exists and is not a netemu report; name another file")


def _render(groups: Groups, title: str, notes: Sequence[str]) -> str:
    runs = [run for group in groups.values() for run in group]
    error, varied = common_error(runs), differences(groups)
    entries = [
        {
            "name": name,
            "style": line_style(place),
            "count": len(group),
            "settings": varied[place],
            "outcomes": sections.outcomes(group),
            "figures": sections.key_figures(group, error),
            "run": _detail(group[0]) if place < _MOST_IN_DETAIL else None,
        }
        for place, (name, group) in enumerate(groups.items())
    ]
    alone = len(runs) == 1
    return _template().render(
        title=title or (caption(runs[0].summary) if alone else f"{len(runs):,} runs compared"),
        notes=notes,
        alone=alone,
        outcomes=sections.outcomes(runs),
        groups=entries,
        curves=list(pictures.curves(groups)),
        faults=any(event["event"] != "epoch" for run in runs for event in run.event_rows),
        version=version("netemu"),
    )


def _detail(run: RunRecord) -> dict[str, Any]:
    return {
        "summary": run.summary,
        "outcome": sections.outcome(run),
        "headline": headline(run.summary),
        "facts": list(facts(run.summary)),
        "network": list(pictures.network(run)) if run.link_rows else [],
        "uptime": pictures.uptime(run),
        "messages": pictures.messages(run),
        "links": sections.worst_links(run),
        "agents": sections.slowest_agents(run),
        "events": sections.events(run),
        "traceback": (run.summary.get("failure") or {}).get("traceback"),
        "scenario": run.scenario,
    }


def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["one_line"] = one_line
    return environment.get_template("page.html")
