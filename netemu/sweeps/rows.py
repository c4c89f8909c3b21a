"""The rows of table.csv and cells.csv, which sweep.json repeats."""

from collections.abc import Sequence

from netemu.metrics.measures import NAMES
from netemu.runfolder.tables import TableRow
from netemu.sweeps.cells import Cell, last_measures
from netemu.sweeps.compare import Group, Spread
from netemu.sweeps.costs import COSTS, DISCOVERY_COSTS
from netemu.sweeps.design import SEEDS


def cell_row(cell: Cell, keys: Sequence[str], logged: Sequence[str] = ()) -> TableRow:
    """A row of cells.csv, which begins with the cell's values of the varied `keys`.

    It ends with the last values of the names `logged`, but for any that it has a column of.
    """
    summary, last = cell.summary, last_measures(cell.summary)
    row = {
        **{key: cell.settings.get(key) for key in keys},
        "status": cell.status,
        "verdict": summary.get("verdict"),
        "recovery": cell.recovery,
        **{name: summary.get(name) for name in ("step", *NAMES)},
        "iterations_run": summary.get("iterations"),
        **{name: summary.get(name) for name in ("emulated_seconds", "bytes", "wall_seconds")},
        **{f"target_{cost.key}": cost.of_target(summary) for cost in COSTS.values()},
        **{f"discovery_{cost.key}": cost.of_discovery(summary) for cost in DISCOVERY_COSTS},
        "folder": f"cells/{cell.folder.name}" if cell.folder and summary else None,
        "reason": cell.outcome.reason,
    }
    return row | {name: last.get(name) for name in logged if name not in row}


def group_row(group: Group, keys: Sequence[str], measure: str, *, aimed: bool) -> TableRow:
    """A row of table.csv. It has costs and ranks if the sweep is `aimed` at a target."""
    row = {
        **{key: group.settings.get(key) for key in keys if key not in SEEDS},
        "recovery": group.cells[0].recovery,
        "status": group.status,
        "seeds": len(group.cells),
        **_spread_columns(measure, group.last(measure)),
    }
    if aimed:
        row["reached"] = group.reached
        for cost in COSTS.values():
            row |= _spread_columns(f"target_{cost.key}", group.cost(cost))
            row[f"rank_{cost.key}"] = group.ranks.get(cost.name)
        for cost in DISCOVERY_COSTS:
            row |= _spread_columns(f"discovery_{cost.key}", group.discovery(cost))
    return row | {"best_at_edge": " ".join(group.edges) or None, "note": note(group)}


def note(group: Group) -> str | None:
    """What a reader should know before trusting the group's figures."""
    for cell in group.cells:
        if cell.outcome.reason:
            return cell.outcome.reason
    return "it got within the target, but ended outside it" if group.strayed else None


def _spread_columns(name: str, spread: Spread | None) -> TableRow:
    return dict(zip((name, f"{name}_min", f"{name}_max"), spread or [None] * 3, strict=True))
