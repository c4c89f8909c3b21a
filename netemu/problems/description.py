"""The line that names a problem in a run's summary."""

from netemu.data.dataset import Dataset
from netemu.problems.kinds import AGENT_FUNCTION, Kind
from netemu.scenario.problem import ProblemTable


def describe(table: ProblemTable, kind: Kind, data: Dataset, parameters: int) -> str:
    """As in "logistic on digits (1,797 × 64), split by label"."""
    if kind.family == AGENT_FUNCTION:
        return f"{kind.name} in {parameters:,} dimensions"
    facts = [f"{data.training_rows:,} × {data.features.shape[1]:,}"]
    if data.label_title:
        facts.append(f"label: {data.label_title[:40]!r}")
    if data.dropped:
        facts.append(f"incomplete rows dropped: {data.dropped:,}")
    return f"{kind.name} on {data.name} ({'; '.join(facts)}), {_sharing(table, data)}"


def _sharing(table: ProblemTable, data: Dataset) -> str:
    if table.split == "label":
        return "split by label"
    if table.split != "order":
        return f"split {table.split}"
    return "each agent its own rows" if data.sizes else "split in order"
