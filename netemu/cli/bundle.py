"""`netemu bundle`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from netemu.cli.flags import ScenarioFile, path_option, with_scenario_flags
from netemu.cli.node import Wait, wait_seconds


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
    from netemu.deploy.deployment import Deployment
    from netemu.deploy.folder import write_bundles, write_compose
    from netemu.deploy.hosts import read_hosts
    from netemu.runfolder.folder import require_free
    from netemu.scenario.load import load_scenario
    from netemu.transport.endpoints import STARTUP_LIMIT

    require_free(out)
    addresses = read_hosts(hosts) if hosts else None
    limit = wait_seconds(wait) or STARTUP_LIMIT
    deployment = Deployment(load_scenario(scenario, settings), addresses, limit)
    names, files = deployment.plan.graph.names, write_bundles(deployment, out)
    agents = files[: len(names)]
    if not addresses:
        write_compose(deployment, out)
        typer.echo(f"Wrote {len(agents)} agents' bundles and a compose file. To run them:\n")
        typer.echo(f"  cd {shlex.quote(str(out))} && docker compose up")
        return
    if addresses.observer:
        typer.echo(f"Copy each file from {out} to its host, and start all within {limit:g} s:\n")
        typer.echo(f"  {addresses.observer.address:<24}  netemu observe {files[-1].name}")
    else:
        typer.echo(f"Copy each file from {out} to its host. The run begins with the first:\n")
    for name, path in zip(names, agents, strict=True):
        typer.echo(f"  {addresses.agents[name].address:<24}  netemu node {path.name}")
