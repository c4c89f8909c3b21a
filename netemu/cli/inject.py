"""`netemu inject` and `netemu heal`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from netemu.errors import InputError

_COMMA = re.compile(r",(?![^()]*\))")  # but not one inside a name such as "(0, 1)"

RunDir = Annotated[
    Path, typer.Argument(metavar="RUN_DIR", help="Of a run on the wall clock that is under way.")
]
Nodes = Annotated[list[str] | None, typer.Option(metavar="3,4", help="Agents, by name.")]
Links = Annotated[
    list[str] | None, typer.Option(metavar='"0->1"', help="One-way links, parted by commas.")
]


def inject(
    folder: RunDir,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="As in [[faults]]: crash, pause, cut and so on.")
    ],
    nodes: Nodes = None,
    links: Links = None,
    duration: Annotated[
        str | None,
        typer.Option("--for", metavar="TIME", help="Such as 5s.  [default: until it is healed]"),
    ] = None,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any key of the fault, such as loss=0.5."),
    ] = None,
) -> None:
    """Begin a fault now in a running run, and add it to the run's scenario.toml."""
    from netemu.live import connect
    from netemu.scenario.settings import parse_value

    keys: dict[str, Any] = {"nodes": _names(nodes), "links": _names(links), "duration": duration}
    for text in set_ or []:
        key, equals, value = text.partition("=")
        if not equals or key.strip() == "kind":
            raise InputError(f"--set takes a key of the fault, as in loss=0.5, and not {text!r}")
        keys[key.strip()] = parse_value(value)
    done = connect(folder).inject(kind, **keys)
    typer.echo(f"injected at {done.time:.3f} s: {'; '.join(done.faults)}")


def heal(folder: RunDir, nodes: Nodes = None, links: Links = None) -> None:
    """End every fault that was injected, or only those on some agents or links."""
    from netemu.live import connect

    done = connect(folder).heal(nodes=_names(nodes), links=_names(links))
    if done.faults:
        typer.echo(f"healed at {done.time:.3f} s: {'; '.join(done.faults)}")
    else:
        typer.echo("nothing to heal: no injected fault is in force")


def _names(texts: list[str] | None) -> list[str] | None:
    if not texts:
        return None
    return [name.strip() for text in texts for name in _COMMA.split(text)]
