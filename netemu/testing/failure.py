"""What a failed chaos search leaves: a run folder, a message diagram, and the error naming them."""

import inspect
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any

from netemu.errors import InputError
from netemu.plan.plan import Plan
from netemu.plan.protocol import find_protocol
from netemu.scenario.model import Scenario
from netemu.testing.arrival import calm_from
from netemu.testing.schedules import Case
from netemu.testing.state import State
from netemu.testing.trial import Finding, Trial
from netemu.testing.watched import watch
from netemu.units import SECOND

_DRAWN_BEYOND, _TRACED_BEYOND = 2, 30  # iterations past the moment that a diagram is about


class ChaosFailure(AssertionError):
    """`case` has its drawn settings. The file `scenario` replays it, and `diagram` draws it."""

    def __init__(self, finding: Finding, case: Case, scenario: Path, diagram: Path | None) -> None:
        drawn = [f"{key} = {value}" for key, value in case.items() if key != "faults"]
        faults = [f"fault: {fault}" for fault in case["faults"]]
        lines = [
            f"schedule {case['seed']} fails: {finding.reason}",
            "It shrinks to",
            *drawn,
            *faults,
        ]
        text = "\n  ".join(lines)
        if diagram:
            text += f"\nIts messages are drawn in {diagram}"
        replay = f"netemu run {scenario}"
        if finding.check.startswith("invariant"):  # which the file does not hold
            replay = f"netemu.testing.run({str(scenario)!r}, invariants=...)"
        super().__init__(f"{text}\nReplay it with: {replay}")
        self.case = case
        self.scenario = scenario
        self.diagram = diagram


def write_failure(
    trial: Trial, case: Case, finding: Finding, out: str | PathLike[str] | None
) -> ChaosFailure:
    """Run a failing case once more, into a folder from which it can be replayed."""
    folder = _free_folder(out)
    by_name = {"protocol.name": _reference(trial.fixed["protocol.name"])}
    scenario = Trial({**trial.fixed, **by_name}, trial.tolerance).scenario(case, finding.iterations)
    watch(scenario, folder, trial.invariants)
    diagram = _draw_messages(scenario, finding, folder / "messages.png")
    return ChaosFailure(finding, case, folder / "scenario.toml", diagram)


def _free_folder(out: str | PathLike[str] | None) -> Path:
    """`out`, or a new folder inside it if an earlier failure is there, so that neither is lost."""
    if out and not (Path(out).is_dir() and any(Path(out).iterdir())):
        return Path(out).absolute()
    return Path(tempfile.mkdtemp(prefix="netemu-chaos-", dir=out)).absolute()


def _draw_messages(scenario: Scenario, finding: Finding, path: Path) -> Path | None:
    """Those that led up to the finding, or else those round the first fault.

    They come from a run of their own, since a trace of the whole one could have millions.
    """

    def has_passed(plan: Plan, state: State) -> bool:
        moment = calm_from(plan) if finding.time is None else finding.time
        return state.time * SECOND > moment + plan.timing.pace.end_of(_TRACED_BEYOND)

    run = watch(scenario.model_copy(update={"trace": True}), enough=has_passed)
    end = None
    if finding.time is not None:
        end = (finding.time + run.plan.timing.pace.end_of(_DRAWN_BEYOND)) / SECOND
    try:
        run.result.diagram(path, end=end)
    except InputError:  # as when nothing was sent; the failure itself matters more
        return None
    return path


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
