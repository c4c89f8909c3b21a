"""What it took to reach the target."""

from typing import Any

from netemu.recording.observer import Observer
from netemu.units import SECOND

_COSTS = "iterations", "exchanges", "gradients", "seconds", "bytes", "discovery_bytes"


def target_summary(seen: Observer) -> dict[str, Any] | None:
    """The cost of first meeting the target, discovery included, and whether it still `held`."""
    target, curve = seen.plan.scenario.target, seen.curve
    if target is None or curve.search is None:
        return None
    summary = {
        "value": float(target),
        "measure": curve.search.measure_name(curve.last_point),
        "reached": curve.search.found is not None,
        "held": curve.target_holds,
    }
    if curve.search.found is None:
        return summary | dict.fromkeys(_COSTS)
    counts = curve.search.found.counts
    return summary | {
        "iterations": counts["iteration"],
        "exchanges": counts["exchanges"],
        "gradients": counts["gradients"],
        "seconds": counts["time"] + curve.discovery.time / SECOND,
        "bytes": counts["bytes"] + curve.discovery.bytes,
        "discovery_bytes": curve.discovery.bytes + curve.search.found.flood_bytes,
    }
