"""A case's medians and ratios, as text."""

from io import StringIO
from statistics import median

from rich.console import Console
from rich.table import Column, Table

from benchmarks.bench import RATE, TOTAL, Case, Target
from benchmarks.rounds import Measured

_WIDE = 1000  # columns, so that no row is ever wrapped


def describe(case: Case, measured: Measured, *, full_size: bool) -> str:
    """The report on one case. Targets are judged only at their `full_size`."""
    text = StringIO()
    console = Console(file=text, width=_WIDE, markup=False, emoji=False, color_system=None)
    console.print(case.title)
    for table in (_medians(measured), _ratios(case, measured, judged=full_size)):
        if table.rows:
            console.print("", table)
    for name, cause in measured.failures.items():
        console.print(f"\n FAILED {name}: {cause}")
    return text.getvalue()


def _medians(measured: Measured) -> Table:
    figures = list(dict.fromkeys(key for turns in measured.turns.values() for key in turns[0]))
    numbers = [Column(heading, justify="right") for heading in (*figures, "spread")]
    table = Table("median of", *numbers, box=None)
    for name in measured.turns:
        cells = [_median(measured.values(name, figure)) for figure in figures]
        main = measured.values(name, RATE) or measured.values(name, TOTAL)
        table.add_row(name, *cells, _spread(main))
    return table


def _ratios(case: Case, measured: Measured, *, judged: bool) -> Table:
    table = Table("", Column(justify="right"), "", box=None, show_header=False)
    for target in case.targets:
        value = measured.reached(target)
        if value is not None:
            table.add_row(_label(target), _number(value), _judge(target, value) if judged else "")
    return table


def _median(values: list[float]) -> str:
    return _number(median(values)) if values else ""


def _spread(values: list[float]) -> str:
    """The range, as a share of the median."""
    if len(values) < 2:
        return ""
    return f"{(max(values) - min(values)) / median(values):.0%}"


def _label(target: Target) -> str:
    contenders = f"{target.of} / {target.over}" if target.over else target.of
    return target.label or f"{target.figure}: {contenders}"


def _judge(target: Target, value: float) -> str:
    if target.least is not None:
        met, bound = value >= target.least, f"≥ {target.least:g}"
    elif target.most is not None:
        met, bound = value <= target.most, f"≤ {target.most:g}"
    else:
        return ""
    return f"meets {bound}" if met else f"MISSES {bound}"


def _number(value: float) -> str:
    if value >= 100:
        return f"{value:,.0f}"
    if value >= 0.05:
        return f"{value:.2f}"
    return f"{value:.1e}"
