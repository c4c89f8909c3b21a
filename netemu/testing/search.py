"""The chaos search: after any schedule that ends in a healed network, a protocol must converge."""

import inspect
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from netemu.errors import InputError
from netemu.plan.protocol import find_protocol
from netemu.result import Result
from netemu.scenario.keywords import Settings
from netemu.testing.assertions import TOLERANCE, shortfall
from netemu.testing.runs import run
from netemu.testing.schedules import STORM, Case, draw_case
from netemu.testing.shrink import shrink

_LENGTHS = (3 * STORM, 10 * STORM, 40 * STORM, 160 * STORM)  # iterations


class ChaosFailure(AssertionError):
    """`scenario` is the file that replays the failure, and `case` its drawn settings."""

    def __init__(self, reason: str, case: Case, scenario: Path) -> None:
        drawn = [f"{key} = {value}" for key, value in case.items() if key != "faults"]
        faults = [f"fault: {fault}" for fault in case["faults"]]
        lines = [f"schedule {case['seed']} fails: {reason}", "It shrinks to", *drawn, *faults]
        super().__init__("\n  ".join(lines) + f"\nReplay it with: netemu run {scenario}")
        self.case = case
        self.scenario = scenario


def assert_survives_chaos(  # type: ignore[misc]  # its own `seed` takes the place of the key
    protocol: Any,
    /,
    *,
    schedules: int = 20,
    seed: int = 0,
    tolerance: float = TOLERANCE,
    out: str | PathLike[str] | None = None,
    set: Mapping[str, Any] | None = None,
    **settings: Unpack[Settings],
) -> None:
    """Try the schedules numbered from `seed` on. Other keywords fix what would be drawn.

    The first that fails is shrunk, and its run is written to `out` or else to a temporary folder.
    """
    __tracebackhide__ = True
    if schedules < 1:
        raise InputError("a chaos search needs at least one schedule")
    fixed = {"protocol.name": protocol, **settings, **(set or {})}
    trial = _Trial(fixed, tolerance)
    for number in range(seed, seed + schedules):
        try:
            case = draw_case(number, fixed)
            failed = trial.failing_length(case)
        except InputError as error:
            raise InputError(f"schedule {number}: {error}") from None
        if failed:
            raise trial.failure(shrink(case, trial.fails), out)


@dataclass(frozen=True)
class _Trial:
    """Runs drawn cases, with the `fixed` settings laid over them."""

    fixed: Mapping[str, Any]
    tolerance: float

    def failing_length(self, case: Case) -> int | None:
        """The iterations after which the case has failed. A run that improves gets more."""
        for iterations in _LENGTHS:
            result = self._run(case, iterations)
            if not shortfall(result, self.tolerance):
                return None
            # Just after the storm, a slow run cannot be told from a stalled one.
            hopeful = result.summary["verdict"] == "improving" or iterations == _LENGTHS[0]
            if result.summary["status"] != "finished" or not hopeful:
                break
        return iterations

    def fails(self, case: Case) -> bool:
        """For shrinking, where a case that is refused does not count."""
        try:
            return self.failing_length(case) is not None
        except InputError:
            return False

    def failure(self, case: Case, out: str | PathLike[str] | None) -> ChaosFailure:
        """Run a failing case once more, into a folder from which it can be replayed."""
        folder = Path(out or tempfile.mkdtemp(prefix="netemu-chaos-")).absolute()
        by_name = {"protocol.name": _reference(self.fixed["protocol.name"])}
        iterations = self.failing_length(case) or _LENGTHS[0]
        result = _Trial({**self.fixed, **by_name}, self.tolerance)._run(case, iterations, folder)
        reason = shortfall(result, self.tolerance) or "but not every time"
        return ChaosFailure(reason, case, folder / "scenario.toml")

    def _run(self, case: Case, iterations: int, out: Path | None = None) -> Result:
        length = {"iterations": iterations, "target": self.tolerance}
        return run(out=out, set=case | length | dict(self.fixed))


def _reference(protocol: Any) -> Any:
    """Its "file.py:function", if it has one, so that a replay runs the code as it is by then."""
    if isinstance(protocol, str):
        return protocol
    rule = find_protocol(protocol).rule
    file, name = inspect.getsourcefile(rule), getattr(rule, "__name__", "")
    names = getattr(rule, "__globals__", {})
    # Loading a script would run it, and with it this search.
    if names.get(name) is not protocol or names["__name__"] == "__main__":
        return protocol
    try:
        find_protocol(f"{file}:{name}")
    except InputError:
        return protocol
    return f"{file}:{name}"
