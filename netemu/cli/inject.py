"""`netemu inject` and `netemu heal`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netemu.errors import InputError

if TYPE_CHECKING:
    from netemu.live.client import Client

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

    keys: dict[str, Any] = {"duration": duration}
    for text in set_ or []:
        key, equals, value = text.partition("=")
        if not equals or key.strip() == "kind":
            raise InputError(f"--set takes a key of the fault, as in loss=0.5, and not {text!r}")
        keys[key.strip()] = parse_value(value)
    client = connect(folder)
    done = client.inject(kind, **_targets(client, nodes, links) | keys)
    typer.echo(f"injected at {done.time:.3f} s: {'; '.join(done.faults)}")


def heal(folder: RunDir, nodes: Nodes = None, links: Links = None) -> None:
    """End every fault that was injected, or only those on some agents or links."""
    from netemu.live import connect

    client = connect(folder)
    done = client.heal(**_targets(client, nodes, links))
    if done.faults:
        typer.echo(f"healed at {done.time:.3f} s: {'; '.join(done.faults)}")
    else:
        typer.echo("nothing to heal: no injected fault is in force")


def _targets(client: "Client", nodes: list[str] | None, links: list[str] | None) -> dict[str, Any]:
    """The lists, parted at each comma that is not inside an agent's name, as in "(0, 1)"."""
    from netemu.runfolder.reading import read_names

    refusal = client.refusal()
    if refusal:
        raise InputError(refusal)
    with_commas = sorted((name for name in read_names(client.folder) if "," in name), key=len)
    item = re.compile("(?:" + "|".join([*map(re.escape, reversed(with_commas)), "[^,]"]) + ")+")
    return {
        key: [one.strip() for text in texts for one in item.findall(text) or [text]]
        for key, texts in (("nodes", nodes), ("links", links))
        if texts
    }
