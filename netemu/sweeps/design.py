"""What a sweep varies and how it compares, from the [sweep] table and the caller."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from netemu import limits
from netemu.errors import InputError, suggest
from netemu.scenario.files import Source, read_tables
from netemu.scenario.settings import dotted_settings, full_key
from netemu.sweeps.axes import Value, make_axis
from netemu.sweeps.costs import COSTS, Cost

Grid = dict[str, list[Value]]
KeyNames = str | Sequence[str] | None
SEEDS = ("seed", "topology.seed", "problem.seed")  # cells that differ only in these make one row
_OPTIONS = ("best_of", "best_by", "panels", "measure")


@dataclass(frozen=True)
class Comparison:
    """How a sweep's cells make its table.

    keys: those that vary, with those of `best_of` last.
    best_of, panels: some of the keys. `best_by` and `measure` are None unless they were asked for.
    """

    keys: list[str]
    best_of: list[str]
    best_by: Cost | None
    panels: list[str]
    measure: str | None

    @property
    def cost(self) -> Cost:
        """The cost that chooses among `best_of`, and that orders the table."""
        return self.best_by or COSTS["iterations"]


@dataclass(frozen=True)
class Design(Comparison):
    """The cells are those of all the `grids`, one for each case. `settings` are fixed for all."""

    source: Source
    settings: dict[str, Any]
    grids: list[Grid]


def make_design(
    source: Source,
    settings: Mapping[str, Any],
    vary: Mapping[str, Any],
    *,
    best_of: KeyNames = None,
    best_by: str | None = None,
    panels: KeyNames = None,
    measure: str | None = None,
) -> Design:
    """A setting or a key of `vary` replaces that key wherever the file varies it."""
    table = _sweep_table(source)
    asked = {"best_of": best_of, "best_by": best_by, "panels": panels, "measure": measure}
    options = {key: table.pop(key, None) for key in _OPTIONS}
    options |= {key: value for key, value in asked.items() if value is not None}
    fixed = dotted_settings(settings)
    grids = _grids(table, _grid(vary, in_file=False), fixed)
    keys = _keys(grids)
    best = _varied("best_of", options["best_of"] or [], keys, fixed)
    rest = [key for key in keys if key not in best]
    apart = default_panels(rest) if options["panels"] is None else options["panels"]
    return Design(
        source=source,
        settings=fixed,
        grids=grids,
        keys=sorted(keys, key=lambda key: key in best),
        best_of=best,
        best_by=_best_by(options["best_by"]),
        panels=_varied("panels", apart, rest, fixed),
        measure=None if options["measure"] is None else str(options["measure"]),
    )


def _sweep_table(source: Source) -> dict[str, Any]:
    table = read_tables(source).get("sweep", {})
    if not isinstance(table, Mapping):
        raise InputError("sweep is a table: write [sweep], and under it links.loss = [0, 0.1]")
    return dict(table)


def _grids(table: dict[str, Any], varied: Grid, fixed: Collection[str]) -> list[Grid]:
    cases = table.pop("case", None) or [{}]
    if not isinstance(cases, list) or not all(isinstance(case, Mapping) for case in cases):
        raise InputError("sweep.case is a list of tables: begin each with [[sweep.case]]")
    for key in varied:
        if key in fixed:
            raise InputError(f"{key} is both set and varied; leave out one of the two")
    common = _grid(table, in_file=True)
    written = [common | _grid(case, in_file=True) for case in cases]
    if not varied and not any(written):
        raise InputError("nothing varies; give --vary links.loss=0,0.1,0.2, or a [sweep] table")
    grids = [{k: axis for k, axis in grid.items() if k not in fixed} | varied for grid in written]
    size = sum(math.prod(map(len, grid.values())) for grid in grids)
    if size > limits.SWEEP_CELLS:
        raise InputError(
            f"this sweep has {size:,} cells, past the limit of {limits.SWEEP_CELLS:,}; "
            "vary fewer keys or values"
        )
    return grids


def _grid(table: Mapping[str, Any], *, in_file: bool) -> Grid:
    try:
        dotted = dotted_settings(table)
    except InputError as error:
        raise InputError(f"sweep: {error}") from None
    return {key: make_axis(key, values, in_file=in_file) for key, values in dotted.items()}


def _keys(grids: list[Grid]) -> list[str]:
    return list(dict.fromkeys(key for grid in grids for key in grid))


def _varied(option: str, names: Any, keys: list[str], fixed: Collection[str]) -> list[str]:
    """The keys that an option lists, or joins by commas, but for those that a setting has fixed."""
    listed = names if isinstance(names, list | tuple) else [names]
    named = [full_key(name.strip()) for entry in listed for name in str(entry).split(",")]
    chosen = [key for key in named if key not in fixed]
    for key in chosen:
        if key in SEEDS:
            raise InputError(f"{option} cannot name the seed, over which the spread is taken")
        if key not in keys:
            others = ", ".join(keys) or "nothing else"
            raise InputError(f"{option} names {key}, but the sweep compares {others}")
    return chosen


def default_panels(keys: list[str]) -> list[str]:
    """Protocols are compared with each other under the same conditions."""
    if "protocol.name" not in keys:
        return []
    spared = (*SEEDS, "iterations", "duration")
    return [key for key in keys if not key.startswith("protocol.") and key not in spared]


def _best_by(name: Any) -> Cost | None:
    if name is None:
        return None
    if not isinstance(name, str) or name not in COSTS:
        raise InputError(f"best_by cannot be {name!r}; {suggest(str(name), COSTS)}")
    return COSTS[name]
