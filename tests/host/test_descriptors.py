"""Many open files, few allowed, and standard streams that are closed."""

import json
import os
import sys
from contextlib import ExitStack

import pytest
import tomli_w

import netemu
from netemu.host.quotas import allow_most_open_files
from tests.deploy.tools import free_ports
from tests.host.tools import SMALL, limited
from tests.shell import ends, flags

TALKATIVE = """
import netemu

def objective(x, agent):
    print("a gradient")
    return x @ x, 2 * x
"""


def closing(redirections):
    return "sh", "-c", f'exec "$@" {redirections}', "sh"


def test_a_caller_with_more_open_files_than_select_takes_can_run():
    allow_most_open_files()
    with ExitStack() as stack:
        for _ in range(1100):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        assert netemu.run(**SMALL).summary["status"] == "finished"


@pytest.mark.slow
def test_a_hub_raises_its_limit_on_open_files_or_says_that_it_cannot(shell):
    observer, *agents = (f"127.0.0.1:{port}" for port in free_ports(61))
    hosts = {"observer": observer, "agents": {str(k): at for k, at in enumerate(agents)}}
    (shell.folder / "hosts.toml").write_text(tomli_w.dumps(hosts))
    ends(shell.netemu("bundle", *flags(topology="star:60", step=0.1, hosts="hosts.toml", out="b")))
    hub = "node", "b/agent-0.bundle", "--wait=1s"
    [waited] = ends(shell.netemu(*hub, within=limited("-Sn 100")), 1).splitlines()
    assert waited.startswith("netemu: agent 0 did not start")
    for command in (hub, ("observe", "b/observer.bundle")):
        [refused] = ends(shell.netemu(*command, within=limited("-n 100")), 2).splitlines()
        assert "open files, and the limit is 100; raise it with `ulimit -n`" in refused


@pytest.mark.parametrize("closed", ["2>&-", pytest.param("<&- >&- 2>&-", marks=pytest.mark.slow)])
def test_the_command_runs_with_closed_streams(shell, closed):
    (shell.folder / "own.py").write_text(TALKATIVE)
    settings = flags(**SMALL, problem="own.py:objective", set="problem.parameters=2", out="run")
    said = ends(shell.netemu("run", *settings, "--json", within=closing(closed)))
    assert shell.summary()["status"] == "finished"
    assert not said or json.loads(said) == shell.summary()


@pytest.mark.slow
@pytest.mark.parametrize("first", ["mine = open('mine', 'w')", "pass"])
def test_python_runs_and_sweeps_with_standard_error_closed(shell, first):
    script = (
        f"{first}\n{TALKATIVE}\n"
        f"settings = dict({SMALL}, problem=objective, parameters=2, progress=True)\n"
        "assert netemu.run(**settings).summary['status'] == 'finished'\n"
        "netemu.sweep(vary={'seed': [1]}, out='sweep', **settings)\n"
    )
    ends(shell.start(*closing("2>&-"), sys.executable, "-c", script))
    assert len(list(shell.folder.glob("sweep/**/final.npz"))) == 1
    assert not any(path.read_text() for path in shell.folder.glob("mine"))
