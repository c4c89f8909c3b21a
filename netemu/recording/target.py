"""What it took to reach the target."""

from typing import Any

from netemu.metrics.verdict import error_name
from netemu.recording.observer import Observer
from netemu.units import SECOND


def target_summary(seen: Observer) -> dict[str, Any] | None:
    """What it took to get within the target, discovery included."""
    if (target := seen.plan.scenario.target) is None:
        return None
    row = first_within(seen.curve.rows, target)
    discovery_time, _, discovery_bytes = seen.curve.discovery
    return {
        "value": target,
        "measure": error_name(seen.curve.rows),
        "reached": row is not None,
        "held": first_within(seen.curve.rows[-1:], target) is not None,
        "iterations": row["iteration"] if row else None,
        "exchanges": row["exchanges"] if row else None,
        "gradients": row["gradients"] if row else None,
        "seconds": row["time"] + discovery_time / SECOND if row else None,
        "bytes": row["bytes"] + discovery_bytes if row else None,
    }


def first_within(rows: list[dict[str, Any]], target: float) -> dict[str, Any] | None:
    name = error_name(rows)
    measured = (row for row in rows if row[name] is not None)
    return next((row for row in measured if max(row[name], row["consensus_error"]) <= target), None)
