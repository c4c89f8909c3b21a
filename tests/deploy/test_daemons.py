"""Docker daemons of other kinds than the one here. Docker is a script that describes one."""

import os

import pytest
import yaml

import netemu
from netemu import InputError
from netemu.engines.docker import compose_file


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ("Docker Desktop /var/lib/docker [name=cgroupns]", "Unix socket.*`netemu bundle`"),
        ("Ubuntu Core 22 /var/snap/docker/common/var-lib-docker []", "snap.*from apt"),
        ("Fedora Linux /home/ada/.local/share/docker [name=rootless]", "rootless"),
    ],
)
def test_a_daemon_that_cannot_reach_the_launcher_is_refused(tmp_path, monkeypatch, facts, reason):
    (tmp_path / "docker").write_text(f'#!/bin/sh\n[ "$1" != info ] || echo "{facts}"\n')
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(InputError, match=reason):
        netemu.run(engine="compose")


@pytest.mark.parametrize(
    "observer", [compose_file.relay("launcher"), compose_file.recorder("./runs", "/project/runs")]
)
def test_selinux_confines_the_agents_and_lets_every_container_read_its_mounts(observer):
    services = yaml.safe_load(compose_file.compose_text(["a"], "netemu", observer))["services"]
    assert services["agent-a"]["volumes"] == ["./agent-a.bundle:/netemu/own.bundle:ro,z"]
    assert services["agent-a"]["security_opt"] == ["no-new-privileges:true"]
    assert services["observer"]["security_opt"] == ["no-new-privileges:true", "label=disable"]
