"""Running a case: each round gives every contender one turn, so that noise falls on all alike."""

import sys
from dataclasses import dataclass, field
from statistics import median

from benchmarks.bench import Case, Failed, Figures, Target


@dataclass
class Measured:
    """Each contender's figures, one set a turn, or else why it failed."""

    turns: dict[str, list[Figures]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def values(self, name: str, figure: str) -> list[float]:
        """One figure of one contender, from each turn that has it."""
        return [turn[figure] for turn in self.turns.get(name, []) if figure in turn]

    def reached(self, target: Target) -> float | None:
        """The target's value, or None if it needs a contender that was left out or failed."""
        top = self.values(target.of, target.figure)
        bottom = self.values(target.over, target.figure) if target.over else [1.0]
        if not top or not bottom:
            return None
        return target.factor * median(top) / median(bottom)


def run_case(case: Case, names: list[str], repeats: int) -> Measured:
    """Every other round runs backwards, so that a steady drift in speed favours no one."""
    measured = Measured({name: [] for name in names})
    for round_ in range(repeats):
        for name in reversed(names) if round_ % 2 else names:
            if name in measured.failures:
                continue
            _status(f"round {round_ + 1} of {repeats}: {name}")
            try:
                measured.turns[name].append(case.contenders[name]())
            except Failed as error:
                measured.failures[name] = str(error)
                del measured.turns[name]
    _status("")
    return measured


def _status(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
