"""The top-level docker-compose.yml, which needs nothing but a clone and Docker.

A clone has no bundles and no keys, so a one-shot `plan` service writes them into one volume a
party. `python -m netemu.deploy.clone > docker-compose.yml` writes the file again.
"""

import sys
from pathlib import Path

from netemu.deploy.deployment import Deployment
from netemu.engines.bundle_file import write_bundle_file
from netemu.engines.docker import compose_file
from netemu.plan.topology import graph_of
from netemu.scenario.load import load_scenario
from netemu.transport.endpoints import STARTUP_LIMIT

_SCENARIO = "scenarios/containers.toml"
_HEADER = f"""\
# `docker compose up` runs {_SCENARIO}, one container an agent, and writes runs/.
# Generated: python -m netemu.deploy.clone > docker-compose.yml
"""
_PLAN_SERVICE = {
    "build": {
        "context": ".",
        "dockerfile": "nodes/Dockerfile",
        "args": {"BASE": "${NETEMU_BASE_IMAGE:-python:3.11-slim}"},
    },
    "entrypoint": ["python", "-m", "netemu.deploy.clone", f"/{_SCENARIO}"],
    "user": "0:0",
    "cap_add": ["CHOWN", "DAC_OVERRIDE"],
    "network_mode": "none",
    "volumes": ["./scenarios:/scenarios:ro"],
}


def clone_compose_text(clone: Path) -> str:
    """What docker-compose.yml should hold, in the clone at this path."""
    scenario = load_scenario(clone / _SCENARIO, {})
    names = graph_of(scenario).names
    observer = compose_file.recorder(".", "/project")
    image = "${NETEMU_IMAGE:-netemu:clone}"
    return _HEADER + compose_file.compose_text(names, image, observer, _PLAN_SERVICE)


def fill_volumes(scenario: Path) -> None:
    """The work of the `plan` service. Each `up` replaces the last one's bundles and keys."""
    for file in Deployment(load_scenario(scenario, {}), None, STARTUP_LIMIT).files():
        volume = Path(compose_file.VOLUMES, file.party)
        if not volume.is_dir():
            sys.exit(f"netemu: docker-compose.yml has no {file.party}; generate it again")
        path = volume / compose_file.OWN_BUNDLE.name
        path.unlink(missing_ok=True)
        write_bundle_file(file.packed, path)
        compose_file.hand_over(path)


if __name__ == "__main__":
    if sys.argv[1:]:
        fill_volumes(Path(sys.argv[1]))
    else:
        sys.stdout.write(clone_compose_text(Path()))
