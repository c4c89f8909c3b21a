"""`netemu.run` and `netemu.start`: the Python interface to one run."""

import warnings
from collections.abc import Mapping
from os import PathLike
from typing import Any, Unpack

from netemu.driver import Clock
from netemu.engines.registry import IN_ONE_PROCESS
from netemu.errors import InputError
from netemu.live.background import Run
from netemu.paths import user_path
from netemu.progress import progress_bar
from netemu.result import Result
from netemu.runner import execute
from netemu.scenario.files import Source
from netemu.scenario.keywords import Settings
from netemu.scenario.load import load_scenario
from netemu.scenario.settings import keyed
from netemu.units import SECOND

_UNTIL_STOPPED = 3600 * SECOND  # the duration of a started run that has no length of its own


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
    **settings: Unpack[Settings],
) -> Result:
    """Run one scenario, and return its result.

    Example:
        result = netemu.run(protocol="dsgt", topology="cycle:10", loss="10%", iterations=500)
        print(result)  # the verdict, in a few lines
        result.x  # one row an agent
        result.metrics  # a data frame, one row a sample

    Args:
        scenario: A TOML file, or a dict of its tables. Without one, the defaults run.
        out: A new folder, to hold the run. Without it nothing is written.
        report: Also write report.html in `out`.
        progress: Show a progress bar, in a terminal or a notebook.
        set: Settings by their dotted keys, as in `{"protocol.beta": 0.5}`. The keys of your own
            protocol need this form.
        **settings: Any key (`loss=0.2`) or table (`links={"loss": 0.2}`). They beat the file.

    Raises:
        InputError: The scenario cannot run. (A run that starts, and then fails or diverges, gives
            a RuntimeWarning and still returns.)
        Interrupted: Ctrl-C ended the run.
    """
    if report and out is None:
        raise InputError("report=True writes into the run folder; give out, or use result.report()")
    loaded = load_scenario(scenario, {**settings, **keyed("set", set)})
    with progress_bar(progress) as bar:
        result = execute(loaded, None if out is None else user_path(out), progress=bar)
    if report:
        result.report()
    if result.summary["status"] == "interrupted":
        raise Interrupted(result)
    _warn_of_failure(result)
    return result


def start(
    scenario: Source = None,
    *,
    out: str | PathLike[str] | None = None,
    set: Mapping[str, Any] | None = None,
    **settings: Unpack[Settings],
) -> Run:
    """Begin a run in the background, and return it when its agents are at work.

    It takes the settings of `run`. Unless they say otherwise it is on the wall clock, and goes on
    until it is stopped, for an hour at most.

    Example:
        with netemu.start(topology="ring:6") as run:
            run.inject("crash", nodes=[3])
            run.wait("5s")
            print(run.metrics.tail())  # the curve so far
            result = run.stop()

    Args:
        out: A new folder, to hold the run. By default it is one in runs/, since its scenario.toml
            is the only record of what was injected.

    Raises:
        InputError: The scenario cannot run.
    """
    loaded = load_scenario(scenario, {**settings, **keyed("set", set)})
    if "clock" not in loaded.model_fields_set and loaded.engine not in IN_ONE_PROCESS:
        loaded = loaded.model_copy(update={"clock": Clock.WALL})
    if loaded.clock == Clock.WALL and not (loaded.iterations or loaded.duration):
        loaded = loaded.model_copy(update={"duration": _UNTIL_STOPPED})
    folder = None if out is None else user_path(out).absolute()
    return Run(lambda tell: execute(loaded, folder, keep=True, on_observer=tell), _warn_of_failure)


def _warn_of_failure(result: Result) -> None:
    status = result.summary["status"]
    if status in ("failed", "diverged"):
        warnings.warn(f"the run {status}: {result.summary['reason']}", RuntimeWarning, stacklevel=3)
