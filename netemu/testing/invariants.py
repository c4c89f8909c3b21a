"""Users' invariants: functions of a `State` that must hold all through a run."""

import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from netemu.errors import InputError
from netemu.result import Result
from netemu.scenario.code import load_code
from netemu.testing.state import NotLogged, State

Invariant = Callable[[State], object]
Invariants = Invariant | str | Iterable[Invariant | str]


class Violation(NamedTuple):
    """`place` is the invariant's among those that were given."""

    place: int
    reason: str
    state: State


class InvariantError(AssertionError):
    """`state` is the first that broke an invariant, and `result` the run up to there."""

    def __init__(self, violation: Violation, result: Result) -> None:
        super().__init__(violation.reason)
        self.state = violation.state
        self.result = result


class _NoTruthValue(Exception):
    """What an invariant returned instead."""


def read_invariants(given: Invariants) -> tuple[Invariant, ...]:
    """From one or several, each a function or a "file.py:function"."""
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    invariants: list[Invariant] = []
    for one in several:
        function = load_code(one) if isinstance(one, str) else one
        if not callable(function):
            raise InputError(f"an invariant is a function of a state, and {one!r:.60} is not")
        invariants.append(function)
    return tuple(invariants)


def first_violation(
    invariants: Sequence[Invariant], state: State, awaited: set[str]
) -> Violation | None:
    """Raise InputError if an invariant has a mistake of its own.

    `awaited` gains the names that an invariant has read before they were logged.
    """
    for place, invariant in enumerate(invariants):
        name = getattr(invariant, "__name__", type(invariant).__name__)
        try:
            complaint = _complaint(invariant, state)
        except NotLogged as error:
            awaited.update(error.args)
            continue
        except _NoTruthValue as error:
            raise InputError(
                f"the invariant {name} must return True, False, an array of them or None, "
                f"not {error}"
            ) from None
        except Exception as error:
            raise InputError(
                f"the invariant {name} raised {type(error).__name__}: {error} ({_line_of(error)})"
            ) from error
        if complaint:
            when = f"in iteration {state.iteration:,}, at {state.time:.6g} s"
            return Violation(place, f"the invariant {name} is broken {when}: {complaint}", state)
    return None


def _complaint(invariant: Invariant, state: State) -> str | None:
    try:
        answer = invariant(state)
    except AssertionError as error:
        return str(error).strip() or f"an assertion fails ({_line_of(error)})"
    if answer is None:
        return None
    holds = np.asarray(answer)
    if holds.dtype != bool:
        raise _NoTruthValue(f"{answer!r:.40}")
    if holds.all():
        return None
    if holds.shape[:1] != (len(state.nodes),):
        return "it returned False"
    broken = [name for name, row in zip(state.nodes, holds, strict=True) if not row.all()]
    return f"it is False for agent {', '.join(broken)}"


def _line_of(error: BaseException) -> str:
    """The line of the invariant that the error passed."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((frame for frame in frames if frame.filename != __file__), frames[-1])
    return f"{frame.filename}, line {frame.lineno}"
