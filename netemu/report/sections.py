"""What the page says of one run, and of one group of runs, as text for the template."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple

from netemu.metrics.registry import COMPARED_BY
from netemu.report.text import seconds, volume
from netemu.runfolder.record import RunRecord
from netemu.runfolder.tables import TableRow

_SHOWN = 6  # of the agents, and of the links
_EVENTS_SHOWN = 40
_ENDS_SHOWN = 8  # of more events than that, the first and the last so many
_NOTHING = "–"


class TextTable(NamedTuple):
    """The first `words` columns are text, and the rest are numbers."""

    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1


def outcome(run: RunRecord) -> str:
    """The verdict of a run that finished, and otherwise its status."""
    return str(run.summary["verdict" if run.summary["status"] == "finished" else "status"])


def outcomes(runs: Sequence[RunRecord]) -> list[tuple[str, int]]:
    """Each outcome with its number of runs, the commonest first."""
    return Counter(map(outcome, runs)).most_common()


def key_figures(runs: Sequence[RunRecord], error: str) -> dict[str, str]:
    """Of several runs, the medians."""

    def middle(read: Callable[[Any], float | None], show: Callable[[float], str]) -> str:
        values = [value for run in runs if (value := read(run.summary)) is not None]
        return show(median(values)) if values else _NOTHING

    return {
        COMPARED_BY[error]: middle(lambda s: s[error], _small),
        "iterations": middle(lambda s: s["iterations"], "{:,.0f}".format),
        "emulated time": middle(lambda s: s["emulated_seconds"], seconds),
        "data sent": middle(lambda s: s["bytes"] + s["discovery"]["bytes"], volume),
        "messages lost": middle(lambda s: _share(s["messages_lost"], s["messages_sent"]), _percent),
    }


def slowest_agents(run: RunRecord) -> TextTable:
    """Those with the fewest iterations, and among equals those that ended furthest away."""
    agents = run.agent_rows
    if any(agent["distance"] is not None for agent in agents):
        error, centre = "distance", "optimum"
    else:
        error, centre = "deviation", "mean"
    worst = sorted(agents, key=lambda agent: (agent["iterations"], -(agent[error] or 0)))[:_SHOWN]
    counts = {agent["iterations"] for agent in agents}
    note = ""
    if len(counts) > 1:
        note = f"The fastest did {max(counts):,} iterations."
    elif len(agents) > 1:
        note = f"None fell behind. These ended furthest from the {centre}."
    rows = [
        [a["agent"], f"{a['iterations']:,}", f"{a['gradients']:,}", _small(a[error])] for a in worst
    ]
    return TextTable(note, ["agent", "iterations", "gradients", f"from {centre}"], rows)


def worst_links(run: RunRecord) -> TextTable:
    """Those that lost most, and among equals the slowest."""
    bad = [link for link in run.link_rows if link["lost"] or link["delay_mean"]]
    bad.sort(key=lambda link: (_loss(link), link["delay_mean"] or 0), reverse=True)
    rows = [
        [
            f"{link['sender']} → {link['receiver']}",
            _percent(_loss(link)),
            f"{link['late']:,}",
            _delay(link["delay_mean"]),
            _delay(link["delay_p95"]),
        ]
        for link in bad[:_SHOWN]
    ]
    if bad:
        note = f"Of {len(run.link_rows):,}, by loss and then by delay."
    elif run.link_rows:
        note = "No link lost or delayed a message."
    else:
        note = "No link was measured."
    return TextTable(note, ["link", "lost", "late", "mean delay", "95% within"], rows)


def events(run: RunRecord) -> TextTable | None:
    """None where nothing happened but the first epoch."""
    happened = run.event_rows
    if len(happened) <= 1 and all(event["event"] == "epoch" for event in happened):
        return None
    shown = happened
    if len(happened) > _EVENTS_SHOWN:
        shown = happened[:_ENDS_SHOWN] + happened[-_ENDS_SHOWN:]
    rows = [
        [
            f"{round(event['time'], 3):,.10g} s",
            event["event"],
            event["agents"] or "all",
            event["detail"].partition(", epoch ")[0],
        ]
        for event in shown
    ]
    note = "In each new epoch, agents restart the protocol on the map that they now see."
    if len(happened) > len(rows):
        kinds = Counter(event["event"] for event in happened).most_common()
        counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds)
        note += f" Here are the first and last {_ENDS_SHOWN} of {len(happened):,}: {counts}."
    return TextTable(note, ["time", "event", "agents", "detail"], rows, words=4)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _loss(link: TableRow) -> float:
    return _share(link["lost"], link["sent"]) or 0


def _delay(value: float | None) -> str:
    return _NOTHING if value is None else seconds(value)


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _small(value: float | None) -> str:
    return _NOTHING if value is None else f"{value:.2g}"
