"""The chaos search: whatever a schedule leaves of the network, a protocol must converge on it."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import compress
from os import PathLike
from typing import Any, NamedTuple, Unpack

from netemu.errors import InputError
from netemu.progress import share_bar
from netemu.scenario.keywords import Settings
from netemu.scenario.settings import dotted_settings, keyed
from netemu.testing.assertions import TOLERANCE
from netemu.testing.deck import DECK
from netemu.testing.failure import ChaosFailure, write_failure
from netemu.testing.invariants import Invariants, read_invariants
from netemu.testing.pool import Pool, count_jobs
from netemu.testing.schedules import Case, draw_case
from netemu.testing.shrink import shrink
from netemu.testing.trial import Finding, Trial

__all__ = ["ChaosFailure", "Outcome", "Search", "assert_survives_chaos", "try_schedule"]

_SMALL_STEP = 0.05  # for the default problem, whose curvature is about 1


def assert_survives_chaos(  # type: ignore[misc]  # its own `seed` takes the place of the key
    protocol: Any,
    /,
    *,
    schedules: int = DECK,
    seed: int = 0,
    tolerance: float = TOLERANCE,
    invariants: Invariants = (),
    jobs: int | None = None,
    progress: bool | None = None,
    out: str | PathLike[str] | None = None,
    set: Mapping[str, Any] | None = None,
    **settings: Unpack[Settings],
) -> None:
    """Try the schedules numbered from `seed` on. Other keywords fix what would be drawn.

    Args:
        invariants: Functions of a `State`, which must hold in every iteration.
        jobs: How many schedules to run at a time; by default one a core. It changes no result.
        progress: Whether to show a bar; by default in a terminal.
        out: Where the failing run is written; by default to a temporary folder.

    Raises:
        ChaosFailure: For the first schedule that fails, once it has been shrunk.
    """
    __tracebackhide__ = True
    if schedules < 1:
        raise InputError("a chaos search needs at least one schedule")
    fixed = dotted_settings({"protocol.name": protocol, **settings, **keyed("set", set)})
    trial = Trial(fixed, tolerance, read_invariants(invariants))
    with closing(Search([trial], range(seed, seed + schedules), jobs, progress)) as search:
        failed = search.next_failure()
        if failed:
            raise search.shrunk(failed, out)


class Outcome(NamedTuple):
    """One schedule, and what is wrong with it, if anything."""

    number: int
    case: Case
    finding: Finding | None


class Search:
    """Schedules by their numbers, which the `trials` take in turn."""

    def __init__(
        self, trials: Sequence[Trial], numbers: range, jobs: int | None, progress: bool | None
    ) -> None:
        self.done = 0  # schedules
        self._trials = trials
        self._numbers = numbers
        self._shown = progress
        if progress is None:
            self._shown = sys.stderr is not None and sys.stderr.isatty()
        self._pool = Pool(trials, count_jobs(jobs, len(numbers)))
        self._outcomes: Iterator[Outcome] = self._pool.map(try_schedule, numbers)

    def next_failure(self) -> Outcome | None:
        """Go on to the next schedule that fails, or else to the end."""
        with share_bar(bool(self._shown), "searching") as show:
            for outcome in self._outcomes:
                self.done, count = outcome.number - self._numbers.start + 1, len(self._numbers)
                show(self.done / count, f"{self.done:,} of {count:,} schedules")
                if outcome.finding:
                    return outcome
        return None

    def shrunk(self, failed: Outcome, out: str | PathLike[str] | None) -> ChaosFailure:
        """Shrink a failure, and write its run."""
        trial = _trial_of(self._trials, failed.number)
        with share_bar(bool(self._shown), f"shrinking schedule {failed.number}"):
            if trial.has_quick_runs:
                # Quick runs go most of the way at a fraction of the cost, if they are borne out.
                guess = shrink(failed.case, self._first_suspect)
                if guess != failed.case:
                    failed = self._first_failing_like(failed, [guess]) or failed

            def first_failing(cases: list[Case]) -> Case | None:
                nonlocal failed
                simpler = self._first_failing_like(failed, cases)
                failed = simpler or failed
                return simpler.case if simpler else None

            shrink(failed.case, first_failing)
            assert failed.finding
            return write_failure(trial, failed.case, failed.finding, out)

    def close(self) -> None:
        """End the workers."""
        self._pool.close()

    def _first_suspect(self, cases: list[Case]) -> Case | None:
        return next(compress(cases, self._pool.map(_is_suspect, cases)), None)

    def _first_failing_like(self, failed: Outcome, cases: list[Case]) -> Outcome | None:
        for case, finding in zip(cases, self._pool.map(_examine, cases), strict=True):
            if finding and failed.finding and finding.check == failed.finding.check:
                return Outcome(failed.number, case, finding)
        return None


def try_schedule(trials: Sequence[Trial], number: int) -> Outcome:
    """Raise InputError if it cannot run."""
    trial = _trial_of(trials, number)
    try:
        return _outcome(trial, number, draw_case(number, trial.fixed))
    except InputError as error:
        raise InputError(f"schedule {number}: {error}") from error.__cause__


def _outcome(trial: Trial, number: int, case: Case) -> Outcome:
    try:
        return Outcome(number, case, trial.examine(case))
    except InputError:
        # A mistake may leave the automatic step nothing to find. With a given one, a run shows it.
        stepped = case | {"protocol.step": _SMALL_STEP}
        finding = trial.examine_if_valid(stepped)
        if finding is None:
            raise
        return Outcome(number, stepped, finding)


def _is_suspect(trials: Sequence[Trial], case: Case) -> bool:
    return _trial_of(trials, case["seed"]).is_suspect(case)


def _examine(trials: Sequence[Trial], case: Case) -> Finding | None:
    return _trial_of(trials, case["seed"]).examine_if_valid(case)


def _trial_of(trials: Sequence[Trial], number: int) -> Trial:
    return trials[number % len(trials)]
