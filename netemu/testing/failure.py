"""What a failed chaos search leaves: a run folder, a message diagram, and the error naming them."""

import inspect
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any

from netemu.errors import InputError
from netemu.plan.protocol import find_protocol
from netemu.testing.schedules import Case
from netemu.testing.trial import Finding, Trial
from netemu.testing.watched import watch


class ChaosFailure(AssertionError):
    """`case` has its drawn settings, `scenario` is the file that replays it, and `diagram` a
    picture of its messages."""

    def __init__(
        self, reason: str, case: Case, scenario: Path, diagram: Path | None = None
    ) -> None:
        drawn = [f"{key} = {value}" for key, value in case.items() if key != "faults"]
        faults = [f"fault: {fault}" for fault in case["faults"]]
        lines = [f"schedule {case['seed']} fails: {reason}", "It shrinks to", *drawn, *faults]
        text = "\n  ".join(lines)
        if diagram:
            text += f"\nIts messages are drawn in {diagram}"
        super().__init__(f"{text}\nReplay it with: netemu run {scenario}")
        self.case = case
        self.scenario = scenario
        self.diagram = diagram


def write_failure(
    trial: Trial, case: Case, finding: Finding, out: str | PathLike[str] | None
) -> ChaosFailure:
    """Run a failing case once more, into a folder from which it can be replayed."""
    folder = Path(out or tempfile.mkdtemp(prefix="netemu-chaos-")).absolute()
    by_name = {"protocol.name": _reference(trial.fixed["protocol.name"])}
    scenario = Trial({**trial.fixed, **by_name}, trial.tolerance).scenario(case, finding.iterations)
    watch(scenario, folder, trial.invariants)
    return ChaosFailure(finding.reason, case, folder / "scenario.toml")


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
