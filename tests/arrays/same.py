"""Comparing a run on arrays with the same run on sim."""

import numpy as np
import pandas as pd

import netemu

MAP_BYTES = 0.1  # the share by which the bytes may differ, since the flood's are an estimate
SAME_KEYS = "status verdict iterations messages_sent messages_lost messages_late epochs step"


def assert_same_run(stacked, simulated, tolerance=1e-9):
    """The same x and measures to rounding, and exactly the same times, counts and fates."""
    assert (stacked.summary["engine"], simulated.summary["engine"]) == ("arrays", "sim")
    for key in SAME_KEYS.split():
        assert stacked.summary[key] == simulated.summary[key], (key, stacked.summary["reason"])
    for key in ("seconds", "messages"):
        assert stacked.summary["discovery"][key] == simulated.summary["discovery"][key]
    np.testing.assert_allclose(stacked.x, simulated.x, rtol=0, atol=tolerance)
    for table in ("metrics", "links", "agents"):
        ours, theirs = (
            getattr(run, table).drop(columns="bytes", errors="ignore").apply(_numeric)
            for run in (stacked, simulated)
        )
        pd.testing.assert_frame_equal(
            ours, theirs, check_dtype=False, rtol=1e-12, atol=tolerance, obj=table
        )
    volumes = stacked.links.bytes.sum(), simulated.links.bytes.sum()
    np.testing.assert_allclose(*volumes, rtol=MAP_BYTES)


def on_both(tolerance=1e-9, **settings):
    """The run on arrays and that on sim, which have been found to be the same."""
    settings = {"step": 0.05, "topology": "cycle:7+4"} | settings
    if "duration" not in settings:
        settings.setdefault("iterations", 120)
    stacked, simulated = (netemu.run(engine=engine, **settings) for engine in ("arrays", "sim"))
    assert_same_run(stacked, simulated, tolerance)
    return stacked, simulated


def _numeric(column):
    return column if column.name in ("agent", "sender", "receiver") else pd.to_numeric(column)
