"""Running a case: each round gives every contender one turn, so that noise falls on all alike."""

import sys
from dataclasses import dataclass, field
from statistics import median

from benchmarks.bench import Case, Failed, Figures, Target


@dataclass
class Outcome:
    turns: dict[str, list[Figures]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def values(self, name: str, figure: str) -> list[float]:
        return [turn[figure] for turn in self.turns.get(name, []) if figure in turn]

    def reached(self, target: Target) -> float | None:
        """None if it needs a contender that was left out or failed."""
        top = self.values(target.of, target.figure)
        bottom = self.values(target.over, target.figure) if target.over else [1.0]
        return target.factor * median(top) / median(bottom) if top and bottom else None


def run_case(case: Case, names: list[str], repeats: int) -> Outcome:
    outcome = Outcome({name: [] for name in names})
    for round_ in range(repeats):
        for name in reversed(names) if round_ % 2 else names:
            if name in outcome.failures:
                continue
            _status(f"round {round_ + 1} of {repeats}: {name}")
            try:
                outcome.turns[name].append(case.contenders[name]())
            except Failed as error:
                outcome.failures[name] = str(error)
                del outcome.turns[name]
    _status("")
    return outcome


def _status(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
