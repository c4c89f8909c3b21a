"""A case's medians and ratios, as text."""

from statistics import median

from benchmarks.bench import RATE, TOTAL, Case, Target
from benchmarks.rounds import Measured
from netemu.text_table import text_table

Rows = list[list[str]]


def describe(case: Case, measured: Measured, *, full_size: bool) -> str:
    """The report on one case. Targets are judged only at their `full_size`."""
    failures = [[f"FAILED {name}: {cause}"] for name, cause in measured.failures.items()]
    tables = _medians(measured), _ratios(case, measured, judged=full_size), failures
    blocks = [text_table(rows, indent="  ", wrap=False) for rows in tables if rows]
    return "\n\n".join([case.title, *blocks]) + "\n"


def _medians(measured: Measured) -> Rows:
    if not measured.turns:
        return []
    figures = list(dict.fromkeys(key for turns in measured.turns.values() for key in turns[0]))
    rows = [["median of", *figures, "spread"]]
    for name in measured.turns:
        cells = [_median(measured.values(name, figure)) for figure in figures]
        main = measured.values(name, RATE) or measured.values(name, TOTAL)
        rows.append([name, *cells, _spread(main)])
    return rows


def _ratios(case: Case, measured: Measured, *, judged: bool) -> Rows:
    rows = []
    for target in case.targets:
        value = measured.reached(target)
        if value is not None:
            rows.append([_label(target), _number(value), _judge(target, value) if judged else ""])
    return rows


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
