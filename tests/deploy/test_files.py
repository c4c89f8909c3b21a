"""What is written, and what is refused, with no container or cluster at hand."""

import sys

import pytest
import yaml

from netemu import InputError
from netemu.deploy.agent import run_agent
from netemu.deploy.clone import clone_compose_text
from netemu.deploy.hosts import read_hosts
from netemu.engines.bundle_file import pack, read_bundle_file, unpack
from netemu.engines.docker.image import node_image
from netemu.engines.pickling import CodePickler
from netemu.engines.registry import make_engine
from netemu.prepare import make_plan
from netemu.scenario.load import load_scenario
from tests.deploy.tools import ROOT
from tests.shell import ends


def test_the_top_level_compose_file_is_current():
    assert (ROOT / "docker-compose.yml").read_text() == clone_compose_text(ROOT)


def test_without_docker_the_engine_says_so_in_one_line(shell):
    said = ends(shell.netemu("run", "--engine=compose", env={"PATH": str(shell.folder)}), 2)
    assert (
        said == "netemu: the compose engine needs Docker; install it, or use --engine processes\n"
    )
    assert not any(shell.folder.iterdir())


def test_without_ray_the_engine_says_so_in_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"^the ray engine needs Ray; pip install 'netemu\[ray]'$"):
        make_engine("ray")


def test_names_stay_text_and_each_agent_mounts_its_own_bundle_with_fresh_keys(shell):
    (shell.folder / "odd.csv").write_text("source,target\n${HOME},../up\n../up,${HOME}\n")
    for out in ("first", "second"):
        ends(shell.netemu("bundle", "--topology=odd.csv", "--step=0.1", "--out", out))
    document = yaml.safe_load((shell.folder / "first/docker-compose.yml").read_text())
    assert document["networks"] == {"default": {"internal": True}}
    assert not any("ports" in service for service in document["services"].values())
    for name, label in (("agent-0", "$${HOME}"), ("agent-1", "../up")):
        service = document["services"][name]
        assert service["labels"] == {"netemu.agent": label}
        assert service["volumes"] == [f"./{name}.bundle:/netemu/own.bundle:ro,z"]
    first, second = (read_bundle_file("node", p) for p in shell.folder.glob("*/agent-0.bundle"))
    assert first.endpoints.keys.secret != second.endpoints.keys.secret
    assert "is not empty" in ends(shell.netemu("bundle", "--out=first"), 2)


def test_the_image_gets_the_packages_that_own_code_imports():
    import psutil

    def objective(x, agent):
        return psutil.POSIX * x @ x, 2 * x

    settings = {"problem": objective, "parameters": 2, "step": 0.1, "topology": "ring:2"}
    bundle = make_plan(load_scenario(None, settings)).bundles[0]
    pickler = CodePickler(bundle)
    pickler.dumps(bundle)
    assert pickler.imports == {"cloudpickle", "numpy", "psutil"}
    pins = node_image(pickler.imports).files["pyproject.toml"].decode()
    assert f"psutil=={psutil.__version__}" in pins


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[agents]\na = "h:1"', "no address for b"),
        ('observer = "h"\n[agents]', "'h' is not a host and a port"),
        ('observer = "h:1"\n[agents]\na = "h:70000"', "agents.a.address: 'h:70000' is not"),
        ('observer = "h:1"\n[agents]\na = "h:1"', "the observer and a share h:1"),
        ('observer = "h:1"\n[agents]\na = {address = "h:2", dta = ""}', "did you mean data"),
        ('observer = "h:1"\nrows = 9\n[agents]\na = "h:2"', "every agent needs its data"),
        ('observer = "h:1"\n[agents]\na = "h:2"', "no address for b"),
        ('observer = "h:1"\n[agents]\nbb = "h:2"', "no agent 'bb'; did you mean b"),
    ],
)
def test_a_bad_hosts_file_is_refused_with_its_cause(tmp_path, text, complaint):
    (tmp_path / "hosts.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_hosts(tmp_path / "hosts.toml").entries(["a", "b"])


@pytest.mark.parametrize(
    ("packed", "complaint"),
    [
        (b"\x80\x04N.", "is not a bundle"),
        (pack("observe", b""), "is started with `netemu observe`"),
        (b"netemu-bundle-1 node 3.0\n", "was written by Python 3.0"),
        (pack("node", b"\x80\x04"), "failed to load"),
    ],
)
def test_a_file_that_is_not_this_bundle_is_refused(packed, complaint):
    with pytest.raises(InputError, match=complaint):
        unpack("node", packed, "it")


def test_a_node_overwrites_no_file(trio, shell):
    trio.bundle(step=0.1)
    with pytest.raises(InputError, match="is already there"):
        run_agent(shell.folder / "bundles/agent-cy.bundle", trio.graph, None)
