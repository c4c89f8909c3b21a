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
        Path | None, path_option("FILE", "For its x.  [default on a host: <bundle>.npz]")
    ] = None,
    wait: Wait = None,
) -> None:
    """Run one agent, on any host."""
    from netemu.deploy.agent import run_agent

    ending = run_agent(bundle, out, wait_seconds(wait))
    if not ending.finished:
        typer.echo(f"netemu: {ending.message}", err=True)
        raise typer.Exit(1)
    typer.echo(ending.message)


def wait_seconds(wait: str | None) -> float | None:
    """The value of --wait, or None if it was not given."""
    from netemu.units import SECOND, parse_duration

    if wait is None:
        return None
    try:
        duration = parse_duration(wait)
    except ValueError as error:
        raise InputError(f"--wait: {error}") from None
    if not duration:
        raise InputError("--wait: it must be longer than nothing")
    return duration / SECOND
