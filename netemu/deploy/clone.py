"""The top-level docker-compose.yml, which needs nothing but a clone and Docker.

A clone has no bundles and no keys, so a one-shot `plan` service writes them into one volume a
party. `python -m netemu.deploy.clone > docker-compose.yml` writes the file again.
"""

import sys
from pathlib import Path

from netemu.deploy.folder import observer_service
from netemu.deploy.parcels import Parcels
from netemu.engines.docker import services
from netemu.engines.parcel import write_parcel
from netemu.engines.wiring import STARTUP_LIMIT
from netemu.plan.topology import build_graph
from netemu.scenario.load import load_scenario

SCENARIO = "scenarios/containers.toml"
_VOLUMES = Path("/volumes")
_OWN = Path(services.BUNDLE)
_HEADER = f"""\
# `docker compose up` runs {SCENARIO}, one container an agent, and writes runs/.
# Generated: python -m netemu.deploy.clone > docker-compose.yml
"""


def compose_file(clone: Path) -> str:
    scenario = load_scenario(clone / SCENARIO, {})
    agents = services.service_names(build_graph(scenario.topology, scenario.seed).names)
    parties = ["observer", *agents]
    base = "${NETEMU_BASE_IMAGE:-python:3.11-slim}"
    plan = {
        "build": {"context": ".", "dockerfile": "nodes/Dockerfile", "args": {"BASE": base}},
        "entrypoint": ["python", "-m", "netemu.deploy.clone", f"/{SCENARIO}"],
        "user": "0:0",
        "cap_add": ["CHOWN", "DAC_OVERRIDE"],
        "network_mode": "none",
        "volumes": ["./scenarios:/scenarios:ro", *(f"{p}:{_VOLUMES / p}" for p in parties)],
    }
    planned = {"depends_on": {"plan": {"condition": "service_completed_successfully"}}}
    observer = observer_service("/project")
    everyone = {
        "plan": plan,
        "observer": observer | planned | {"volumes": [_own("observer"), ".:/project"]},
        **{a: {"command": ["node", str(_OWN)], **planned, "volumes": [_own(a)]} for a in agents},
    }
    blas = dict.fromkeys(("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"))
    volumes: dict[str, object] = {party: {} for party in parties}
    image = "${NETEMU_IMAGE:-netemu:clone}"
    return _HEADER + services.compose_text(everyone, image, blas, volumes=volumes)


def fill_volumes(scenario: Path) -> None:
    """The work of the `plan` service. Each `up` replaces the last one's bundles and keys."""
    for name, role, pickled in Parcels(load_scenario(scenario, {}), None, STARTUP_LIMIT):
        path = _VOLUMES / name / _OWN.name
        if not path.parent.is_dir():
            sys.exit(f"netemu: docker-compose.yml has no {name}; generate it again")
        path.unlink(missing_ok=True)
        write_parcel(role, pickled, path)
        services.hand_over(path)


def _own(party: str) -> str:
    return f"{party}:{_OWN.parent}:ro"


if __name__ == "__main__":
    if sys.argv[1:]:
        fill_volumes(Path(sys.argv[1]))
    else:
        sys.stdout.write(compose_file(Path()))
