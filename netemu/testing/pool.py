"""Trying cases side by side, with the answers that one process would give, in the same order.

Whatever goes wrong in a worker is done again in this process. So an error has its own traceback,
and code that cannot travel to a worker still runs.
"""

import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from netemu.engines.child import Child, Pipe, die_with, wait_for_any
from netemu.engines.pickling import dumps_with_own_code
from netemu.errors import InputError
from netemu.host.memory import free_memory
from netemu.pickler import dumps
from netemu.threads import usable_cores

_BYTES_A_WORKER = 120 * 2**20  # an interpreter with SciPy, and 30 agents
_TASKS_A_WORKER = 4  # fewer do not pay for its start
_POLL = 0.5  # seconds between looks at whether a worker has died

Subject = TypeVar("Subject")
Argument = TypeVar("Argument")
Answer = TypeVar("Answer")


def count_jobs(asked: int | None, tasks: int) -> int:
    """By default one a core, as far as memory goes and there is work for them."""
    if asked is None:
        return max(
            min(usable_cores(), free_memory() // _BYTES_A_WORKER, tasks // _TASKS_A_WORKER), 1
        )
    if not isinstance(asked, int) or asked < 1:
        raise InputError(f"jobs is the number of runs at a time, from 1 up, not {asked!r}")
    return min(asked, tasks)


@dataclass
class _Task:
    """`answer` is None while it is not `over`, and also if no worker could give one."""

    function: Callable[..., Any]
    argument: Any
    over: bool = False
    answer: tuple[Any] | None = None


class Pool(Generic[Subject]):
    """Calls functions of one `subject`. Each worker has its own copy of it."""

    def __init__(self, subject: Subject, jobs: int) -> None:
        self._subject = subject
        self._jobs = 0  # that are yet to be started
        self._idle: list[Child] = []
        self._busy: dict[Child, _Task] = {}
        if jobs > 1:
            with suppress(Exception):  # pickling runs users' code, which may raise anything
                self._pickled = dumps_with_own_code((subject, warnings.filters, np.geterr()))
                self._jobs = jobs

    def map(
        self, function: Callable[[Subject, Argument], Answer], arguments: Iterable[Argument]
    ) -> Iterator[Answer]:
        """`function(subject, argument)` for each, in order. The caller may stop at any answer."""
        tasks = deque(_Task(function, argument) for argument in arguments)
        unsent = tasks.copy()
        while tasks:
            task = tasks.popleft()
            self._hand_out(unsent)
            while not task.over and self._busy:
                self._collect()
                self._hand_out(unsent)
            yield task.answer[0] if task.answer else function(self._subject, task.argument)

    def close(self) -> None:
        """Kill the workers, and whatever users' code has started in them."""
        for worker in [*self._idle, *self._busy]:
            worker.close()

    def _hand_out(self, unsent: deque[_Task]) -> None:
        while self._jobs:
            self._jobs -= 1
            self._idle.append(Child("netemu.testing.pool:main", str(os.getpid())))
            self._idle[-1].pipe.send(self._pickled)
        while unsent and self._idle:
            worker, task = self._idle.pop(), unsent.popleft()
            self._busy[worker] = task
            worker.pipe.send(dumps((task.function, task.argument)))

    def _collect(self) -> None:
        wait_for_any([worker.pipe for worker in self._busy], _POLL)
        for worker, task in list(self._busy.items()):
            died = worker.exit_cause() is not None
            for answer in worker.pipe.receive():
                task.over, task.answer = True, answer
            if died:
                task.over = True
                del self._busy[worker]
                worker.close()
            elif task.over:
                del self._busy[worker]
                self._idle.append(worker)


def main(pipe: Pipe, launcher: str) -> None:
    """The entry of a worker. `launcher` is the id of the search's own process."""
    die_with(int(launcher))
    messages = _messages(pipe)
    try:
        subject, filters, float_errors = pickle.loads(next(messages))
    except Exception:
        return  # and the search does this worker's share itself
    # A warning may be an error where the search began, as under `pytest -W error`.
    warnings.resetwarnings()
    warnings.filters = filters
    np.seterr(**float_errors)
    for task in messages:
        try:
            function, argument = pickle.loads(task)
            answer = (function(subject, argument),)
        except BaseException:  # such as pytest's own, from an invariant
            answer = None
        pipe.send(answer)


def _messages(pipe: Pipe) -> Iterator[Any]:
    while not pipe.closed:
        wait_for_any([pipe], _POLL)
        yield from pipe.receive()
