"""A case's medians and ratios, as text."""

from collections.abc import Iterator, Sequence
from statistics import median

from benchmarks.bench import RATE, TOTAL, Case, Target
from benchmarks.rounds import Outcome


def describe(case: Case, outcome: Outcome, *, full_size: bool) -> str:
    """Targets are judged only at their `full_size`."""
    ratios = [
        [_label(target), _number(value), _judged(target, value) if full_size else ""]
        for target in case.targets
        if (value := outcome.reached(target)) is not None
    ]
    failures = [f"  FAILED {name}: {cause}" for name, cause in outcome.failures.items()]
    blocks = [[case.title], _aligned(list(_medians(outcome))), _aligned(ratios), failures]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _medians(outcome: Outcome) -> Iterator[list[str]]:
    """The spread is the range of the rate, or else of the total, as a share of its median."""
    columns = list(dict.fromkeys(key for turns in outcome.turns.values() for key in turns[0]))
    if columns:
        yield ["median of", *columns, "spread"]
    for name, turns in outcome.turns.items():
        cells = [_number(median(v)) if (v := outcome.values(name, c)) else "" for c in columns]
        main = outcome.values(name, RATE) or outcome.values(name, TOTAL)
        spread = f"{(max(main) - min(main)) / median(main):.0%}" if len(turns) > 1 else ""
        yield [name, *cells, spread]


def _label(target: Target) -> str:
    return target.label or f"{target.figure}: {target.of}" + f" / {target.over}" * bool(target.over)


def _judged(target: Target, value: float) -> str:
    if target.least is not None:
        return f"{'meets' if value >= target.least else 'MISSES'} ≥ {target.least:g}"
    if target.most is not None:
        return f"{'meets' if value <= target.most else 'MISSES'} ≤ {target.most:g}"
    return ""


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}" if value >= 0.05 else f"{value:.1e}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(["", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for name, *cells in rows
    ]
