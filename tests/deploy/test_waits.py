"""A Docker or a Ray that does not answer holds nothing up for ever. Docker is a script here."""

import os
from contextlib import closing

import psutil
import pytest

import netemu
from netemu import InputError
from netemu.engines.docker import client
from netemu.engines.docker.project import Project
from tests.deploy.tools import free_ports
from tests.shell import alive, ends, flags, until

# It notes each call. A call whose words include HANGS does not end before the file `go` is there.
DOCKER = """#!/bin/sh
here=$(dirname "$0")
echo "$*" >> "$here/calls"
case " $* " in *" $HANGS "*)
    echo $$ > "$here/hung"
    while [ ! -e "$here/go" ] && [ -d "$here" ]; do sleep 0.05; done
    echo "$HANGS ended" >> "$here/calls"
esac
[ "$1" != image ] || [ -n "$NETEMU_IMAGE" ]
"""
SMALL = flags(engine="compose", topology="ring:2", step=0.1, out="run")


@pytest.fixture
def fake(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    (folder / "docker").write_text(DOCKER)
    (folder / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("NETEMU_IMAGE", raising=False)
    yield folder
    (folder / "go").touch()


def hung_process(fake):
    return psutil.Process(
        int(until(lambda: (fake / "hung").exists() and (fake / "hung").read_text()))
    )


def test_a_daemon_that_never_answers_is_refused(fake, monkeypatch):
    monkeypatch.setenv("HANGS", "version")
    monkeypatch.setattr(client, "QUERY_LIMIT", 0.2)
    with pytest.raises(InputError, match=r"cannot reach Docker: .* did not end within 0\.2 s"):
        client.require_docker()


def test_a_listing_that_hangs_does_not_block_the_coordinator(fake, monkeypatch):
    monkeypatch.setenv("HANGS", "ps")
    with closing(Project()) as project:
        assert not list(project.exits())
        listing = hung_process(fake)
        assert not list(project.exits())
        assert alive([listing])
    assert not alive([listing])
    assert not project.folder.exists()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["version", "inspect", "build"])
def test_sigterm_ends_a_call_that_hangs(fake, shell, command):
    run = shell.netemu("run", *SMALL, env={"HANGS": command})
    hung = hung_process(fake)
    run.terminate()
    ends(run, 130)
    assert not alive([hung])
    assert not list(shell.temp.iterdir())


@pytest.mark.slow
def test_sigterm_during_up_ends_the_run_at_once_and_removes_containers_afterwards(fake, shell):
    run = shell.netemu("run", *SMALL, env={"HANGS": "up", "NETEMU_IMAGE": "ready"})
    hung_process(fake)
    run.terminate()
    until(lambda: shell.summary()["status"] == "interrupted")
    (fake / "go").touch()
    ends(run, 130)
    *_, up_ended, down = (fake / "calls").read_text().splitlines()
    assert up_ended == "up ended"
    assert " down " in down


@pytest.mark.slow
def test_a_ray_address_where_nothing_listens_is_refused(monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(InputError, match=r"cannot reach its cluster: RAY_ADDRESS is 127\.0\.0\.1"):
        netemu.run(engine="ray", topology="ring:2")
