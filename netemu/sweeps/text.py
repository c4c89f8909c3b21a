"""A sweep's table in plain text."""

import textwrap
from collections.abc import Callable, Iterator, Sequence

from netemu.report.text import seconds, volume
from netemu.sweeps.cells import Cell
from netemu.sweeps.compare import Group, Spread, tally
from netemu.sweeps.design import Design
from netemu.sweeps.labels import label, short_key, short_value, shortened
from netemu.sweeps.rows import note

_WIDTH = 80
_Format = Callable[[float], str]
_COSTS: dict[str, tuple[str, _Format]] = {
    "iterations": ("iterations", "{:,.0f}".format),
    "seconds": ("time", seconds),
    "bytes": ("bytes", volume),
}


def describe(
    design: Design, cells: Sequence[Cell], panels: Sequence[Sequence[Group]], measure: str
) -> str:
    groups = [group for panel in panels for group in panel]
    columns = _setting_columns(design, groups)
    if any(group.status != "finished" for group in groups):
        columns.append(["status", *(group.status for group in groups)])
    form = "{:.2%}" if measure == "test_accuracy" else "{:.5g}" if measure == "objective" else ""
    last = (form or "{:.2g}").format
    columns.append([measure, *(_spread(group.last(measure), last) for group in groups)])
    if any(cell.scenario.target for cell in cells):
        columns += [[title, *(_cost(g, n) for g in groups)] for n, (title, _) in _COSTS.items()]
    remarks = [*_method(design, cells, groups), *_notes(design, groups)]
    wrapped = [textwrap.fill(remark, _WIDTH, subsequent_indent="  ") for remark in remarks]
    return "\n".join([*_aligned(columns, panels), "", *wrapped])


def _setting_columns(design: Design, groups: Sequence[Group]) -> list[list[str]]:
    rows = shortened([group.settings for group in groups])
    keys = dict.fromkeys(key for key in (*design.panels, *design.keys) if key != "seed")
    # "iterations" also heads the cost of the target.
    titles = {key: "length" if key == "iterations" else short_key(key) for key in keys}
    pairs = list(zip(rows, groups, strict=True))
    return [
        [titles[key], *(short_value(row.get(key)) + "*" * (key in g.edges) for row, g in pairs)]
        for key in keys
    ]


def _aligned(columns: list[list[str]], panels: Sequence[Sequence[Group]]) -> Iterator[str]:
    padded = [[text.ljust(max(map(len, column))) for text in column] for column in columns]
    lines = ("  ".join(texts).rstrip() for texts in zip(*padded, strict=True))
    yield next(lines)
    for number, panel in enumerate(panels):
        if number:
            yield ""
        yield from (next(lines) for _ in panel)


def _spread(spread: Spread | None, form: _Format) -> str:
    if spread is None:
        return "-"
    middle, least, most = map(form, spread)
    return middle if least == most else f"{middle} [{least}, {most}]"


def _cost(group: Group, name: str) -> str:
    _, form = _COSTS[name]
    if (cost := group.cost(name)) is None:
        partly = group.reached and name == "iterations"
        return f"{group.reached} of {len(group.cells)} seeds" if partly else "-"
    amount = _spread(cost, form) if name == "iterations" else form(cost.median)
    return f"#{group.ranks[name]} {amount}"


def _method(design: Design, cells: Sequence[Cell], groups: Sequence[Group]) -> Iterator[str]:
    yield f"Cells: {tally(cells)}."
    if design.best_of:
        yield f"Each row is at its best {' and '.join(map(short_key, design.best_of))}."
    if any(group.edges for group in groups):
        yield "A * marks a best value at an end of its grid; a better one may lie beyond."
    if any(len(group.cells) > 1 for group in groups):
        yield "Figures are medians over the seeds, with [least, most]."
    targets = (target for cell in cells if (target := cell.summary.get("target")))
    if goals := dict.fromkeys(f"{t['measure']} ≤ {t['value']:g}" for t in targets):
        yield f"Ranks (#) and costs are for reaching {' or '.join(goals)}, discovery included."
    lossy = (cell.summary["recovery"] for cell in cells if cell.summary.get("messages_lost"))
    if recoveries := dict.fromkeys(lossy):
        yield f"Recovery from loss: {', '.join(recoveries)}."


def _notes(design: Design, groups: Sequence[Group]) -> Iterator[str]:
    rows = shortened([group.settings for group in groups])
    for group, row in zip(groups, rows, strict=True):
        if text := note(group):
            yield f"{label(row, design.keys) or 'Note'}: {text}."
