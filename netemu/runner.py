"""Running one scenario: plan, engine and record, with a true status however it ends."""

import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from netemu.driver import Bundle, Clock
from netemu.engines.hooks import unhooked_generators
from netemu.engines.interface import Engine, Watcher
from netemu.engines.registry import make_engine
from netemu.engines.signals import interrupt, stop_on_signals
from netemu.host.blas import one_thread
from netemu.live.server import LiveFaults
from netemu.plan.plan import Plan
from netemu.plan.topology import graph_of
from netemu.prepare import make_plan
from netemu.recording.observer import Observer
from netemu.recording.recorder import Progress, Recorder
from netemu.recording.resolved import write_scenario
from netemu.result import Result
from netemu.runfolder.folder import RunFolder, require_free
from netemu.scenario.model import Scenario


def execute(
    scenario: Scenario,
    out: Path | None = None,
    *,
    keep: bool = False,
    progress: Progress | None = None,
    launched: float | None = None,
    engine: Engine | None = None,
    check: Callable[[Plan], None] | None = None,
    on_folder: Callable[[Path], None] | None = None,
    on_observer: Callable[[Observer], None] | None = None,
) -> Result:
    """Write the run to `out`, or with `keep` to a new folder in runs/.

    Bad input raises InputError, and a signal during planning KeyboardInterrupt. Once the run has
    begun, the result says how it ended, and no signal while the engine closes discards it.
    `launched` is when the command began, by `perf_counter`. `check` may refuse the plan, before
    anything is written. `on_folder` is told the run's folder, once that can be read, and
    `on_observer` its observer, before the engine starts.
    """
    launched = launched or time.perf_counter()
    if out:
        require_free(out)
    recorder: Recorder | None = None
    result: Result | None = None

    def stop() -> None:
        if recorder is None:
            interrupt()
        else:
            recorder.observer.interrupt()

    with (
        suppress(KeyboardInterrupt),
        stop_on_signals(stop),
        closing(engine or make_engine(scenario.engine)) as engine,
        one_thread(),
        unhooked_generators(),
    ):
        graph = graph_of(scenario)
        link_ends = np.concatenate([graph.map.senders, graph.map.receivers])
        degree = int(np.bincount(link_ends).max())
        engine.check(graph.map.size, degree)
        plan = make_plan(scenario, graph)
        engine.check(graph.map.size, degree)  # again, now that the data has taken its memory
        if check:
            check(plan)
        folder = RunFolder(out, plan.method.protocol.name) if out or keep else None
        if folder:
            write_scenario(plan, folder.path / "scenario.toml")
        recorder = Recorder(plan, folder, progress, launched)
        if folder and on_folder:
            on_folder(folder.path)
        if on_observer:
            on_observer(recorder.observer)
        result = record(engine.run, recorder)
    if result is None:
        raise KeyboardInterrupt
    return result


def record(run: Callable[[Sequence[Bundle], Watcher], None], recorder: Recorder) -> Result:
    """However `run` ends, the result says so."""
    observer, live = recorder.observer, None
    # Planning may have loaded another BLAS, which the first limit has not seen.
    with stop_on_signals(observer.interrupt), one_thread():
        try:
            plan = observer.plan
            if observer.folder and plan.timing.clock is Clock.WALL:
                observer.steering = live = LiveFaults(plan, observer.folder)
            run(() if plan.scenario.engine == "arrays" else plan.bundles, observer)
        except KeyboardInterrupt:
            observer.interrupt()
        except Exception as error:
            observer.fail(f"{type(error).__name__}: {error}", traceback=traceback.format_exc())
        result = recorder.finish()
    if live:
        result.scenario = live.scenario
    return result
