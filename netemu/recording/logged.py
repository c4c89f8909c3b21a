"""What protocols log, as columns of metrics.csv."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from netemu.runfolder.layout import SAMPLES


def mean_over_agents(logs: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """For each name, the mean over the agents that have logged it."""
    values: dict[str, list[float]] = defaultdict(list)
    for log in logs:
        for name, value in log.items():
            values[name].append(value)
    return {name: sum(own) / len(own) for name, own in values.items()}


def logged_columns(means: Mapping[str, float]) -> dict[str, float | None]:
    """A name that netemu's own column has gets the prefix "logged_". NaN is an empty cell."""
    return {
        f"logged_{name}" if name in SAMPLES.columns else name: None if math.isnan(mean) else mean
        for name, mean in means.items()
    }
