"""A sweep's table in plain text."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from netemu.report.text import goal
from netemu.sweeps.cells import Cell
from netemu.sweeps.compare import Group, Spread, is_aimed, tally
from netemu.sweeps.costs import COSTS, DISCOVERY_COSTS, Cost
from netemu.sweeps.design import SEEDS, Comparison
from netemu.sweeps.labels import label, measure_format, short_key, short_value, shortened
from netemu.sweeps.rows import note
from netemu.text_table import WIDTH, text_table

_Column = list[str]  # its title, and then a text for each group


def describe(
    comparison: Comparison, cells: Sequence[Cell], panels: Sequence[Sequence[Group]], measure: str
) -> str:
    """The table, with a blank line between panels, and under it how to read it."""
    groups = [group for panel in panels for group in panel]
    columns = _setting_columns(comparison, groups)
    if any(group.status != "finished" for group in groups):
        columns.append(["status", *(group.status for group in groups)])
    show = measure_format(measure)
    columns.append([measure, *(_spread(group.last(measure), show) for group in groups)])
    if is_aimed(cells):
        columns += _cost_columns(comparison, groups)
    lines = zip(*columns, strict=True)
    rows = [next(lines)]
    for panel in panels:
        rows += [*islice(lines, len(panel)), ()]
    remarks = [*_method(comparison, cells, groups), *_notes(comparison, groups)]
    wrapped = [textwrap.fill(remark, WIDTH, subsequent_indent="  ") for remark in remarks]
    return "\n".join([text_table(rows, wrap=False), *wrapped])


def _setting_columns(comparison: Comparison, groups: Sequence[Group]) -> list[_Column]:
    rows = shortened([group.settings for group in groups])
    keys = dict.fromkeys(key for key in (*comparison.panels, *comparison.keys) if key not in SEEDS)
    # "iterations" also heads the cost of the target.
    titles = {key: "length" if key == "iterations" else short_key(key) for key in keys}
    pairs = list(zip(rows, groups, strict=True))
    return [
        [titles[key], *(short_value(row.get(key)) + "*" * (key in g.edges) for row, g in pairs)]
        for key in keys
    ]


def _cost_columns(comparison: Comparison, groups: Sequence[Group]) -> list[_Column]:
    """Time and bytes stand in for exchanges, unless those decide."""
    shown = [cost for cost in COSTS.values() if cost.name != "exchanges" or cost == comparison.cost]
    columns = [
        [cost.name, *(_cost(group, cost, decides=cost == comparison.cost) for group in groups)]
        for cost in shown
    ]
    return [*columns, ["discovery", *map(_discovery, groups)]]


def _spread(spread: Spread | None, show: Callable[[float], str]) -> str:
    if spread is None:
        return "-"
    middle, least, most = map(show, spread)
    return middle if least == most else f"{middle} [{least}, {most}]"


def _cost(group: Group, cost: Cost, *, decides: bool) -> str:
    """Only the cost that decides has room for its range, and for the seeds that got there."""
    spent = group.cost(cost)
    if spent is None:
        return f"{group.reached} of {len(group.cells)} seeds" if decides and group.reached else "-"
    amount = _spread(spent, cost.show) if decides else cost.show(spent.median)
    return f"#{group.ranks[cost.name]} {amount}"


def _discovery(group: Group) -> str:
    spreads = {cost: group.discovery(cost) for cost in DISCOVERY_COSTS}
    return ", ".join(cost.show(spent.median) for cost, spent in spreads.items() if spent) or "-"


def _method(
    comparison: Comparison, cells: Sequence[Cell], groups: Sequence[Group]
) -> Iterator[str]:
    yield f"Cells: {tally(cells)}."
    if comparison.best_of:
        by = f", by {comparison.cost.name}" if any(group.ranks for group in groups) else ""
        yield f"Each row is at its best {' and '.join(map(short_key, comparison.best_of))}{by}."
    if any(group.edges for group in groups):
        yield "A * marks a best value at an end of its grid; a better one may lie beyond."
    if any(len(group.cells) > 1 for group in groups):
        yield "Figures are medians over the seeds, with [least, most]."
    summaries = [cell.summary for cell in cells if cell.summary]
    goals = dict.fromkeys(goal(summary["target"]) for summary in summaries if summary["target"])
    if goals:
        yield f"Ranks (#) and costs are for reaching {' or '.join(goals)}, after discovery."
    recoveries = dict.fromkeys(s["recovery"] for s in summaries if s.get("messages_lost"))
    if recoveries:
        yield f"Recovery from loss: {', '.join(recoveries)}."


def _notes(comparison: Comparison, groups: Sequence[Group]) -> Iterator[str]:
    rows = shortened([group.settings for group in groups])
    for group, row in zip(groups, rows, strict=True):
        text = note(group)
        if text:
            yield f"{label(row, comparison.keys) or 'Note'}: {text}."
