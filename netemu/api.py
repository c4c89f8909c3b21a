"""The Python interface."""

import warnings
from collections.abc import Mapping
from os import PathLike
from typing import Any

from netemu.errors import InputError
from netemu.paths import user_path
from netemu.progress import progress_bar
from netemu.result import Result
from netemu.runner import execute
from netemu.scenario.load import Source, keyed, load_scenario


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run or a sweep. `result` holds what had been measured."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


def run(
    scenario: Source = None,
    *,
    out: str | PathLike[str] | None = None,
    report: bool = False,
    progress: bool = False,
    set: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Result:
    """Run a scenario: a TOML file, a dict of its tables, or nothing but the defaults.

    Any flag or key is a keyword (`loss=0.2`, `recovery="none"`, `faults=[...]`), and so is a table
    (`links={"loss": 0.2}`); `set` takes dotted keys. The run folder is written only if `out` is
    given. Bad input raises InputError. A run that fails or diverges warns, and still returns.
    """
    if report and out is None:
        raise InputError("report=True writes into the run folder; give out, or use result.report()")
    loaded = load_scenario(scenario, settings | keyed("set", set))
    with progress_bar(progress) as bar:
        result = execute(loaded, None if out is None else user_path(out), progress=bar)
    if report:
        result.report()
    status = result.summary["status"]
    if status == "interrupted":
        raise Interrupted(result)
    if status != "finished":
        warnings.warn(f"the run {status}: {result.summary['reason']}", RuntimeWarning, stacklevel=2)
    return result
