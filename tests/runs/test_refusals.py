"""Bad input gets one line and exit status 2, and nothing is started or written."""

import re

import pytest

import netemu
from netemu import InputError

CRASH = [{"kind": "crash", "nodes": [1], "at": "1s"}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--topology", "line.edges"], "not strongly connected"),
        (["--loss", "1.5"], "links.loss: 1.5 is not a share from 0 to 1"),
        (["--set", "links.los=0.1"], "unknown key 'los'; did you mean loss?"),
        (["--data", "absent.csv"], "absent.csv"),
        (["absent.toml"], "absent.toml"),
        (["--data", "few.csv"], "20 agents"),
        (["--out", "old"], "already holds a run"),
        (["--topology", "complete:1000000"], "past the limit"),
        (["--out", "x" * 300], "name another folder with --out"),
        (["--data", "x" * 300], "cannot read the data"),
        (["--protocol", "x" * 300 + ".py:f"], "cannot read"),
        (["--start", "x" * 300], "name a run folder"),
        (["--topology", "ring:90000"], "--engine sim"),
    ],
)
def test_one_line_and_status_2(shell, arguments, message):
    (shell.folder / "line.edges").write_text("0 1\n1 2\n")
    (shell.folder / "few.csv").write_text("1,2,0\n2,1,1\n3,3,0\n")
    (shell.folder / "old").mkdir()
    (shell.folder / "old/summary.json").write_text("{}")
    before = sorted(shell.folder.rglob("*"))
    run = shell.run(*arguments)
    assert (run.returncode, run.out) == (2, "")
    assert len(run.err.splitlines()) == 1
    assert message in run.err
    assert sorted(shell.folder.rglob("*")) == before
    assert not list(shell.temp.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"protocol": "pullsumgt"}, "did you mean pull-sum-gt?"),
        ({"protocol": {"warmpu": 3}}, "did you mean warmup?"),
        ({"protocol": {"warmup": 1.5}}, "protocol.warmup: input should be a valid integer"),
        ({"protocol": {"name": "mg-pull-sum-gt", "gossips": 0}}, "gossips must be at least 1"),
        ({"protocol": "frsd", "loss": 0.1}, 'set links.recovery="retransmit"'),
        ({"protocol": "frsd", "faults": CRASH}, "a protocol that tolerates loss"),
        ({"protocol": "frsd", "pacing": "async"}, "needs sync pacing"),
        ({"pacing": "sync", "loss": 0.1}, "wait for ever for a lost message"),
        ({"protocol": "ass-dsgt"}, "takes a two-way graph"),
        ({"protocol": "pull-diag-gt", "topology": "skewed:8"}, "pull-sum-gt need no diagonal"),
        ({"protocol": "frsd", "topology": "skewed:8"}, "need no diagonal"),
        ({"protocol": "pull-diag", "topology": "skewed:8"}, "need no diagonal"),
        ({"protocol": "pull-sum", "problem": "logistic"}, "use --problem average"),
        ({"topology": "cycle:8", "varying": "matching"}, "dsgt, ss-dsgt"),
        ({"clock": "wall"}, "only the virtual clock"),
        ({"latency": 50}, 'needs a unit of time (h, min, s, ms, us, ns), as in "50ms"'),
        ({"agents": 10}, "agents is a table, whose keys are compute"),
        ({"set": ["links.loss=0.1"]}, "set takes a dict"),
        ({"set": {"links.override.loss": 0.1}}, "give links.override as a whole"),
        ({"beta": 0.5}, "as in protocol.beta"),
        ({"start": {"x": 1}}, "a Result or an array, not dict"),
        ({"scenario": 5}, "a scenario is a file or a dict"),
        ({"report": True}, "give out"),
        ({"topology": "ring:9000", "rows": 1, "problem": "mlp", "hidden": [6000] * 2}, "GiB"),
        ({"loss": 1}, "delivers nothing"),
        ({"step": -1}, "neither a positive number"),
        ({"iterations": 5, "duration": "1s"}, "not both"),
        ({"lattency": "1ms"}, "did you mean latency?"),
        ({"faults": [{"kind": "crash", "nodes": [20]}]}, "its agents are 0 to 19"),
        ({"faults": [{"kind": "cut", "links": [[1, 0]]}]}, "has no link 1 → 0"),
        ({"faults": [{"kind": "slow", "nodes": [1]}]}, "a slow fault needs factor"),
    ],
)
def test_the_message_names_the_cause_and_what_would_work(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        netemu.run(engine="sim", **settings)
