"""`netemu node`."""

from pathlib import Path
from typing import Annotated

import typer

from netemu.cli.flags import path_option
from netemu.errors import InputError

BundleFile = Annotated[
    Path, typer.Argument(metavar="BUNDLE", help="From `netemu bundle`. It is code: trust it.")
]
Wait = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="How long to wait for the others to appear.  [default: 300s]"
    ),
]


def node(
    bundle: BundleFile,
    out: Annotated[
        Path | None, path_option("FILE", "For its last x.  [default on a host: <bundle>.npz]")
    ] = None,
    wait: Wait = None,
) -> None:
    """Run one agent, on any host."""
    from netemu.deploy.agent import run_agent

    finished, ending = run_agent(bundle, out, seconds(wait))
    typer.echo(ending if finished else f"netemu: {ending}", err=not finished)
    raise typer.Exit(0 if finished else 1)


def seconds(wait: str | None) -> float | None:
    from netemu.units import SECOND, parse_duration

    try:
        if wait is not None and not parse_duration(wait):
            raise ValueError("it must be longer than nothing")
    except ValueError as error:
        raise InputError(f"--wait: {error}") from None
    return None if wait is None else parse_duration(wait) / SECOND
