"""`netemu list`."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING

import typer

from netemu.text_table import text_table

if TYPE_CHECKING:
    from netemu.agent import Protocol

_MATRICES = {
    "A": "only its own row of A",
    "W": "a doubly stochastic W",
    "symmetric-W": "a two-way graph",
    "two-way": "a two-way graph",
    "psd-W": "a two-way graph",
    "push-pull": "out-degrees, from the map",
}


def listing() -> None:
    """List the protocols, graphs, problems and data sets."""
    from netemu.data import NAMED
    from netemu.objectives import KINDS
    from netemu.protocols import ALIASES, PROTOCOLS
    from netemu.topology import FAMILIES

    protocols = {name: _describe(protocol) for name, protocol in PROTOCOLS.items()}
    protocols |= {alias: f"Another name for {name}." for alias, name in ALIASES.items()}
    sections = (
        _section("Protocols (--protocol)", protocols),
        _section("Graphs (--topology)", FAMILIES),
        _section("Problems (--problem)", KINDS),
        _section("Data (--data)", NAMED),
    )
    typer.echo("\n\n".join(sections))


def _describe(protocol: "Protocol") -> str:
    needs = [_MATRICES[protocol.matrix]]
    if protocol.averages:
        needs.append("the problem average")
    if not protocol.tolerates_loss:
        needs.append("sync pacing (with loss, recovery retransmit)")
    text = f"{(protocol.rule.__doc__ or '').splitlines()[0]} Needs {' and '.join(needs)}."
    _node, *options = inspect.signature(protocol.rule).parameters
    if options:
        text += f" Keys: {', '.join(options)}."
    return text


def _section(title: str, entries: Mapping[str, str]) -> str:
    return f"{title}\n{text_table(list(entries.items()), indent='  ')}"
