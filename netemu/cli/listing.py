"""`netemu list`."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from netemu.agent import Protocol

_MATRICES = {
    "A": "only its own row of A",
    "W": "a doubly stochastic W",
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
    import inspect

    needs = [_MATRICES[protocol.matrix]]
    needs += ["the problem average"] * protocol.averages
    needs += ["sync pacing (with loss, recovery retransmit)"] * (not protocol.tolerates_loss)
    _, *options = inspect.signature(protocol.rule).parameters
    keys = f" Keys: {', '.join(options)}." if options else ""
    return f"{(protocol.rule.__doc__ or '').splitlines()[0]} Needs {' and '.join(needs)}.{keys}"


def _section(title: str, entries: Mapping[str, str]) -> str:
    width = max(map(len, entries)) + 4
    lines = (
        textwrap.fill(
            text, 80, initial_indent=f"  {name}".ljust(width), subsequent_indent=" " * width
        )
        for name, text in entries.items()
    )
    return "\n".join([title, *lines])
