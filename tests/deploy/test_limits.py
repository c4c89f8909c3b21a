"""netemu inside a real container, with Docker's limits on memory, threads and cores."""

import subprocess

import pytest

from tests.deploy.tools import ROOT

pytestmark = pytest.mark.deploy


def inside(image, limit, *arguments):
    """Python's exit status and all that it printed, with the code under test."""
    code = f"--volume={ROOT / 'netemu'}:/opt/netemu/netemu:ro"
    options = "--rm", "--network=none", "--workdir=/tmp", "--entrypoint=python", code, limit
    command = ["docker", "run", *options, image, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def run(image, limit, topology, *more):
    settings = f"--topology={topology}", "--step=0.1", "--iterations=20", *more
    return inside(image, limit, "-m", "netemu", "run", *settings)


@pytest.mark.parametrize(
    ("limit", "refusal"),
    [
        (
            "--memory=200m",
            "40 processes need about 480 MiB, and the memory limit of this",
        ),
        ("--pids-limit=40", "this run needs 124 threads, and the limit of this container"),
    ],
)
def test_what_does_not_fit_is_refused_and_the_ways_out_work(image, limit, refusal):
    status, said = run(image, limit, "ring:40")
    assert (status, said.count("\n")) == (2, 1), said
    assert refusal in said and "use --engine sim" in said
    for way_out in (("ring:40", "--engine=sim"), ("ring:3",)):
        status, said = run(image, limit, *way_out)
        assert status == 0, said


@pytest.mark.parametrize("topology", ["complete:400", "star:3500", "star:4500"])
def test_links_and_maps_that_sim_cannot_hold_are_refused_and_arrays_holds_them(image, topology):
    status, said = run(image, "--memory=200m", topology, "--engine=sim")
    assert (status, said.count("\n")) == (2, 1), said
    assert "try --engine arrays" in said
    status, said = run(image, "--memory=200m", topology, "--engine=arrays")
    assert status == 0, said


def test_the_most_agents_that_the_limit_on_threads_lets_start_do_run(image):
    assert run(image, "--pids-limit=40", "ring:12")[0] == 2
    status, said = run(image, "--pids-limit=40", "ring:11")
    assert status == 0, said


def test_a_quota_of_one_core_counts_as_one_core(image):
    script = "from netemu.threads import usable_cores; print(usable_cores())"
    assert inside(image, "--cpus=1", "-c", script) == (0, "1\n")
