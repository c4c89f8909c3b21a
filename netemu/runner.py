"""Running one scenario: plan, engine and record, with a true status however it ends."""

import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from netemu.driver import Bundle
from netemu.engines.hooks import unhooked_generators
from netemu.engines.interface import Engine, Watcher
from netemu.engines.registry import make_engine
from netemu.plan.topology import build_graph
from netemu.prepare import make_plan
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
) -> Result:
    """Write the run to `out`, or with `keep` to a new folder in runs/. Raise only InputError."""
    launched = launched or time.perf_counter()
    if out:
        require_free(out)
    engine = engine or make_engine(scenario.engine)
    with closing(engine), threadpool_limits(1), unhooked_generators():
        graph = build_graph(scenario.topology, scenario.seed)
        ends = np.concatenate([graph.map.senders, graph.map.receivers])
        engine.check(graph.map.size, int(np.bincount(ends).max()))
        plan = make_plan(scenario, graph)
        folder = RunFolder(out, plan.method.protocol.name) if out or keep else None
        if folder:
            write_scenario(plan, folder.path / "scenario.toml")
        return record(engine.run, Recorder(plan, folder, progress, launched))


def record(run: Callable[[Sequence[Bundle], Watcher], None], recorder: Recorder) -> Result:
    """However `run` ends, the result says so."""
    observer = recorder.observer
    # Planning may have loaded another BLAS, which the first limit has not seen.
    with stop_on_signals(observer.interrupt), threadpool_limits(1):
        try:
            run(observer.plan.bundles, observer)
        except KeyboardInterrupt:
            observer.interrupt()
        except Exception as error:
            observer.fail(f"{type(error).__name__}: {error}", traceback=traceback.format_exc())
        return recorder.finish()


@contextmanager
def stop_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C or SIGTERM asks for an orderly stop; a second one insists."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    asked = 0.0

    def ask(number: int, _frame: object) -> None:
        nonlocal asked
        # A terminal's Ctrl-C and a parent's SIGTERM often come together, and are one request.
        if asked and time.monotonic() > asked + 1:
            raise KeyboardInterrupt
        asked = asked or time.monotonic()
        stop()

    before = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
