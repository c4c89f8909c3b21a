"""A graph's metrics, for programs and for people."""

import math
import sys
from typing import Any

from netemu.text_table import text_table
from netemu.topology.graph import Graph
from netemu.topology.metrics import Metrics
from netemu.topology.spectrum import TooCostly
from netemu.topology.varying import Varying, partners, varying_gap
from netemu.units import SECOND

_MEANINGS = {
    "diameter": "the most hops from one node to another",
    "kappa": "κ, the skewness of A: max π / min π",
    "beta": "β; 1 − β is the generalised spectral gap of A",
    "theta_a": "θ_A, the largest 1/[A^k]_ii",
    "spectral_gap": "θ, the spectral gap of the doubly stochastic W",
    "kappa_b": "κ of B, which is A with its columns normalised",
    "beta_b": "β of B",
    "q_a": "(1 + ln κ)/(1 − β)",
    "q_b": "the same for B",
}
_NO_CONTRACTION = "infinite: β is 1, so one exchange need not bring the agents closer"
_INFINITE = {
    "theta_a": "infinite: some agent gives itself no weight, so D_k has zeros",
    "q_a": _NO_CONTRACTION,
    "q_b": _NO_CONTRACTION,
}
_NEARLY_ONE = 1e-4  # nearer than this, the distance from 1 is what matters


def summarise(graph: Graph, varying: Varying | None = None, seed: int = 0) -> dict[str, Any]:
    """Plain values for JSON. A metric with no finite value is None, and `left_out` says why."""
    metrics = Metrics(graph.map)
    if varying and not graph.rounds:
        metrics.spectral_gap = varying_gap(partners(graph, varying, sys.maxsize, seed))
    summary: dict[str, Any] = {"graph": graph.name}
    for key in ("nodes", "edges", "two_way_pairs", "in_degree", "out_degree"):
        summary[key] = getattr(metrics, key)
    left_out = {}
    for key in _MEANINGS:
        try:
            if math.isinf(getattr(metrics, key)):
                left_out[key] = _INFINITE[key]
        except TooCostly as error:
            left_out[key] = f"not computed: {error}"
        summary[key] = None if key in left_out else getattr(metrics, key)
    notes = list(graph.notes)
    if graph.traces:
        notes.append(
            f"it changes, and loops after {graph.period / SECOND:,.6g} emulated seconds; these "
            "figures are those of all the links that are ever up"
        )
    return summary | {"left_out": left_out, "notes": notes}


def as_text(summary: dict[str, Any]) -> str:
    """A table of what `summarise` gave, with each metric's meaning."""
    links = "one-way links"
    if summary["two_way_pairs"]:
        links += f"; {summary['two_way_pairs']:,} pair(s) are joined both ways"
    rows = [("nodes", f"{summary['nodes']:,}", ""), ("edges", f"{summary['edges']:,}", links)]
    rows += [_degree_row(key, summary[key]) for key in ("in_degree", "out_degree")]
    for key, meaning in _MEANINGS.items():
        rows.append((key, _number(summary[key]), summary["left_out"].get(key, meaning)))
    notes = [text_table([(f"note: {note}",)]) for note in summary["notes"]]
    return "\n".join(
        [summary["graph"], text_table(rows, indent="  ", least_widths=[12, 12]), *notes]
    )


def _degree_row(key: str, degree: dict[str, float]) -> tuple[str, str, str]:
    if degree["min"] == degree["max"]:
        return key, str(degree["max"]), ""
    return key, f"{degree['min']} to {degree['max']}", f"mean {degree['mean']:.4g}"


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    if 0 < 1 - value < _NEARLY_ONE:
        return f"1 − {1 - value:.3e}"
    return f"{round(value, 14):.7g}"
