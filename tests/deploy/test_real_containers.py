"""Containers on UDP, a quick restart of one, and the status of a run that Compose started."""

import secrets

import pytest

from tests.deploy.test_compose import WALL, Run
from tests.deploy.tools import output
from tests.shell import ends, flags

pytestmark = pytest.mark.deploy
# As docs/deployment.md has it.
UP = """docker compose up && exit "$(docker compose ps --all --format '{{.ExitCode}}' observer)" """


def test_containers_on_udp_ride_out_a_quick_restart_and_record_it(image, shell):
    run = Run(shell, 5, duration="25s", set="links.transport=udp", **WALL)
    output("docker", "restart", "--time=0", run.container(2))
    ends(run.launcher)
    assert shell.has_event("restarted") or shell.has_event("returned")
    assert shell.summary()["missing"] == []
    assert shell.summary()["distance"] < 1e-6


@pytest.mark.parametrize(("step", "status"), [(0.1, 0), (1e6, 1)])
def test_the_documented_command_has_the_status_of_the_run(image, shell, step, status):
    settings = {"topology": "ring:2", "problem": "least-squares", "iterations": 100, "step": step}
    ends(shell.netemu("bundle", *flags(out="up", **settings)))
    project = {"COMPOSE_PROJECT_NAME": f"netemu-test-{secrets.token_hex(3)}"}
    try:
        ends(shell.start("sh", "-c", f"cd up && {UP}", env=project), status)
    finally:
        ends(shell.start("sh", "-c", "cd up && docker compose down --timeout=0", env=project))
    (run,) = (shell.folder / "up/runs").iterdir()
    assert shell.summary(run)["status"] == ("diverged" if status else "finished")
