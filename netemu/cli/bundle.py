"""`netemu bundle`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from netemu.cli.flags import ScenarioFile, path_option, with_scenario_flags
from netemu.cli.node import Wait, seconds


@with_scenario_flags()
def bundle(
    settings: dict[str, Any],
    out: Annotated[Path, path_option("DIR", "A new folder for the bundles.")],
    scenario: ScenarioFile = None,
    hosts: Annotated[
        Path | None, path_option("FILE", "The addresses of real hosts, in place of containers.")
    ] = None,
    wait: Wait = None,
) -> None:
    """Write one bundle an agent, with a compose file or for real hosts."""
    from netemu.deploy.folder import write_bundles, write_compose
    from netemu.deploy.hosts import read_hosts
    from netemu.deploy.parcels import Parcels
    from netemu.engines.wiring import STARTUP_LIMIT
    from netemu.runfolder.folder import require_free
    from netemu.scenario.load import load_scenario

    require_free(out)
    places, limit = read_hosts(hosts) if hosts else None, seconds(wait) or STARTUP_LIMIT
    parcels = Parcels(load_scenario(scenario, settings), places, limit)
    *agents, observer = write_bundles(parcels, out)
    if not places:
        write_compose(parcels, out)
        typer.echo(f"Wrote {len(agents)} agents' bundles and a compose file. To run them:\n")
        typer.echo(f"  cd {shlex.quote(str(out))} && docker compose up")
        return
    typer.echo(f"Copy each file from {out} to its host, and start all within {limit:g} s:\n")
    typer.echo(f"  {places.observer.address:<24}  netemu observe {observer.name}")
    for name, path in zip(parcels.plan.graph.names, agents, strict=True):
        typer.echo(f"  {places.agents[name].address:<24}  netemu node {path.name}")
