"""The Python interface to sweeps."""

import warnings
from collections.abc import Mapping
from os import PathLike
from typing import Any, Literal, Unpack

from netemu.api import Interrupted
from netemu.paths import user_path
from netemu.scenario.files import Source
from netemu.scenario.keywords import Settings
from netemu.scenario.settings import keyed
from netemu.sweeps.compare import tally
from netemu.sweeps.design import KeyNames, make_design
from netemu.sweeps.result import Sweep
from netemu.sweeps.runner import execute_sweep


def sweep(
    scenario: Source = None,
    *,
    vary: Mapping[str, Any] | None = None,
    best_of: KeyNames = None,
    best_by: Literal["iterations", "exchanges", "gradients", "time", "bytes"] | None = None,
    panels: KeyNames = None,
    measure: str | None = None,
    jobs: int | None = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = False,
    set: Mapping[str, Any] | None = None,
    **settings: Unpack[Settings],
) -> Sweep:
    """Run a scenario for each combination of the values in `vary` and in its [sweep] table.

    Example:
        sweep = netemu.sweep(
            vary={"protocol": ["dsgt", "pull-sum-gt"], "step": [0.03, 0.1, 0.3], "seed": range(3)},
            best_of="step",
            best_by="bytes",
            target=1e-3,
        )
        print(sweep)  # each protocol at its best step, ranked
        sweep.table  # the same, as a data frame

    Args:
        scenario: A TOML file, or a dict of its tables.
        vary: The values of each key. Cells that differ only in their seed make one row.
        best_of: Keep only the best of the rows that differ in these keys.
        best_by: The cost of the target that makes a row the best, by default iterations.
        panels: Rank and plot each value of these keys apart.
        measure: The column of metrics.csv to show.
        jobs: Cells at a time, by default one a core.
        out: A new folder, to hold the sweep. Without it nothing is written.
        resume: Keep the cells that the same sweep has already finished in `out`, and run the rest.
        progress: Show a progress bar, in a terminal or a notebook.
        set: Settings by their dotted keys, as in `netemu.run`.
        **settings: Any key or table of a scenario, fixed for every cell.

    Raises:
        InputError: The sweep cannot run. (One whose cells fail warns, and still returns.)
        Interrupted: Ctrl-C ended it. Its `result` holds the finished cells.
    """
    fixed = {**settings, **keyed("set", set)}
    design = make_design(
        scenario,
        fixed,
        keyed("vary", vary),
        best_of=best_of,
        best_by=best_by,
        panels=panels,
        measure=measure,
    )
    folder = None if out is None else user_path(out)
    result = execute_sweep(design, folder, resume=resume, jobs=jobs, progress=progress)
    if result.interrupted:
        raise Interrupted(result)
    if result.status == "failed":
        warnings.warn(f"the sweep's cells: {tally(result.cells)}", RuntimeWarning, stacklevel=2)
    return result
