"""Assertions about a finished run. Each failure shows the run's summary."""

from itertools import zip_longest

import numpy as np
from numpy.typing import ArrayLike

from netemu.metrics.evidence import error_name
from netemu.report.text import fact_table
from netemu.result import Result

TOLERANCE = 1e-8


def assert_reaches_optimum(
    result: Result, tolerance: float = TOLERANCE, *, optimum: ArrayLike | None = None
) -> None:
    """Every surviving agent ends this near `optimum`, by default the central solver's."""
    __tracebackhide__ = True
    reason = shortfall(result, tolerance, optimum)
    if reason:
        folder = [("folder", str(result.folder))] if result.folder else []
        raise AssertionError(f"{reason}\n\n{result!r}\n{fact_table(folder, wrap=False)}".rstrip())


def assert_same_bits(one: Result, other: Result) -> None:
    """Two runs have the same final x, metrics, link counts and events."""
    __tracebackhide__ = True
    if not np.array_equal(one.x, other.x, equal_nan=True):
        raise AssertionError(f"the final x differs:\n{one.x}\n{other.x}")
    for table in ("metric_rows", "link_rows", "event_rows"):
        ours, theirs = getattr(one, table), getattr(other, table)
        for our_row, their_row in zip_longest(ours, theirs):
            if our_row != their_row:
                raise AssertionError(f"the {table} differ: {our_row} and {their_row}")


def shortfall(result: Result, tolerance: float, optimum: ArrayLike | None = None) -> str | None:
    """Why the run has not reached the optimum, if it has not."""
    summary = result.summary
    if summary["status"] != "finished":
        return f"the run {summary['status']}: {summary['reason']}"
    survivors = result.x[[name not in summary["missing"] for name in result.nodes]]
    if not len(survivors):
        return "no agent survived"
    if optimum is None:
        # A problem that is not convex has no x*, and is held to a stationary point and agreement.
        errors = {n: summary[n] for n in (error_name(result.metric_rows), "consensus_error")}
    else:
        errors = {"distance": np.linalg.norm(survivors - np.asarray(optimum), axis=1).max()}
    for name, error in errors.items():
        if error is None or not error <= tolerance:
            return f"{name} is {np.nan if error is None else error:.2g}, above {tolerance:g}"
    return None
