"""A run that goes on beside its caller, who may break it meanwhile."""

import threading
from collections.abc import Callable
from datetime import timedelta
from types import TracebackType
from typing import Any, Self

import numpy as np

from netemu.errors import InputError
from netemu.live.client import Client
from netemu.recording.observer import Observer
from netemu.result import Result
from netemu.units import SECOND, parse_duration

_LOOK_EVERY = 0.02  # seconds

Launch = Callable[[Callable[[Observer], None]], Result]  # it hands over the observer, and runs


class Run(Client):
    """What `netemu.start` returns. Leaving its `with` block stops it, and so does Python's exit.

    folder: the run folder, which `netemu inject` and `netemu watch` take too.
    """

    def __init__(self, launch: Launch, conclude: Callable[[Result], None]) -> None:
        """Return when the first metrics are in. `conclude` sees the result once, when it is got."""
        self._conclude: Callable[[Result], None] | None = conclude
        self._observer: Observer | None = None
        self._outcome: Result | BaseException | None = None
        self._abandoned = False
        self._over = threading.Event()
        threading.Thread(target=self._launch, args=(launch,), name="netemu run").start()
        threading.Thread(target=self._stop_at_exit, daemon=True).start()
        try:
            while not (self._observer and self._observer.curve.rows):
                if self._over.wait(_LOOK_EVERY):
                    self._result()
                    break
        except KeyboardInterrupt:
            self._interrupt()
            raise
        assert self._observer and self._observer.folder
        super().__init__(self._observer.folder.path)

    @property
    def metrics(self) -> Any:
        """The curve so far, as in a `Result`."""
        assert self._observer
        rows = [dict(row) for row in list(self._observer.curve.rows)]  # which the run adds to
        return Result({}, np.empty(0), [], rows, link_rows=[], event_rows=[]).metrics

    @property
    def running(self) -> bool:
        """Whether it has yet to end."""
        return not self._over.is_set()

    def wait(self, timeout: float | str | timedelta | None = None) -> Result | None:
        """Wait for the run's end, and return its result.

        With a timeout, in seconds or such as "500ms", return None if the run is still going then.
        """
        if not self._over.wait(_seconds(timeout)):
            return None
        return self._result()

    def stop(self) -> Result:
        """End the run now, if it has not ended, and return its result."""
        assert self._observer
        self._observer.end_now()
        self._over.wait()
        return self._result()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _error: object, _trace: TracebackType | None
    ) -> None:
        if kind is None:
            self.stop()
        else:
            self._interrupt()
            self._over.wait()

    def __repr__(self) -> str:
        return f"<netemu run in {self.folder}, {'running' if self.running else 'ended'}>"

    def _launch(self, launch: Launch) -> None:
        try:
            self._outcome = launch(self._take_observer)
        except BaseException as error:
            self._outcome = error
        finally:
            self._over.set()

    def _take_observer(self, observer: Observer) -> None:
        self._observer = observer
        if self._abandoned:
            observer.interrupt()

    def _interrupt(self) -> None:
        """Planning cannot be broken off from another thread, so the run stops when that is done."""
        self._abandoned = True
        if self._observer:
            self._observer.interrupt()

    def _stop_at_exit(self) -> None:
        """Python waits for the run's thread before any `atexit` function is called."""
        while not self._over.wait(5 * _LOOK_EVERY):
            if not threading.main_thread().is_alive():
                self._interrupt()

    def _result(self) -> Result:
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        assert self._outcome is not None
        conclude, self._conclude = self._conclude, None
        if conclude:
            conclude(self._outcome)
        return self._outcome


def _seconds(timeout: float | str | timedelta | None) -> float | None:
    if not isinstance(timeout, str | timedelta):
        return timeout
    try:
        return parse_duration(timeout) / SECOND
    except ValueError as error:
        raise InputError(f"timeout: {error}") from None
