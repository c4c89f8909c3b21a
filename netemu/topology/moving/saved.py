"""A trace that was given in memory, as a run folder keeps it: the columns of its table, in JSON."""

import json
from typing import Any

from netemu.errors import InputError
from netemu.tables.table import Table
from netemu.topology.graph import Graph

MARK = '{"netemu_trace":'  # how the file begins
_HEADINGS = {"latency": "latency_ns", "jitter": "jitter_ns", "bandwidth": "bandwidth_bps"}


def trace_text(graph: Graph) -> str:
    """With `topology.loop_after` at its period, it reads back as the same traces, to the bit."""
    keys = list(next(iter(graph.traces.values())).settings)
    names = graph.names
    # A self-loop is no link, but it marks time 0.
    rows: list[tuple[Any, ...]] = [(0, names[0], names[0], 0, *[None] * len(keys))]
    for (sender, receiver), trace in graph.traces.items():
        columns = trace.times, trace.up, *trace.settings.values()
        rows += [
            (time, names[sender], names[receiver], int(up), *values)
            for time, up, *values in zip(*columns, strict=True)
        ]
    header = ["time_ns", "source", "target", "up", *(_HEADINGS.get(key, key) for key in keys)]
    return json.dumps({"netemu_trace": graph.name, "header": header, "rows": rows}) + "\n"


def saved_table(name: str, text: str) -> Table:
    """The table in what `trace_text` wrote."""
    import pandas as pd

    try:
        saved = json.loads(text)
        rows = [[None if cell is None else str(cell) for cell in row] for row in saved["rows"]]
        cells = pd.DataFrame(rows, columns=range(len(saved["header"])), dtype=object)
        return Table(str(saved["netemu_trace"]), cells, list(map(str, saved["header"])), "row")
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{name} is a damaged trace of a run folder: {error}") from None
