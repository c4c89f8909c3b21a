"""The Python interface to sweeps."""

import warnings
from collections.abc import Mapping
from os import PathLike
from typing import Any

from netemu.api import Interrupted
from netemu.paths import user_path
from netemu.scenario.load import Source, keyed
from netemu.sweeps.compare import tally
from netemu.sweeps.design import Keys, make_design
from netemu.sweeps.result import Sweep
from netemu.sweeps.runner import execute_sweep


def sweep(
    scenario: Source = None,
    *,
    vary: Mapping[str, Any] | None = None,
    best_of: Keys = None,
    panels: Keys = None,
    measure: str | None = None,
    jobs: int | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = False,
    set: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Sweep:
    """Run a scenario for each combination of the values in `vary` and in its [sweep] table.

    The other keywords are those of `netemu.run`, and the flags of `netemu sweep`. A folder is
    written only if `out` is given. Bad input raises InputError, and Ctrl-C raises Interrupted,
    whose `result` holds the finished cells. A sweep that fails warns, and still returns.
    """
    fixed = settings | keyed("set", set)
    design = make_design(
        scenario, fixed, keyed("vary", vary), best_of=best_of, panels=panels, measure=measure
    )
    folder = None if out is None else user_path(out)
    result = execute_sweep(design, folder, jobs=jobs, progress=progress)
    if result.interrupted:
        raise Interrupted(result)
    if result.status == "failed":
        warnings.warn(f"the sweep's cells: {tally(result.cells)}", RuntimeWarning, stacklevel=2)
    return result
