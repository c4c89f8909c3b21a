"""A kind of fault is one class, and everything that deals in faults asks it."""

import pickle
import re
import subprocess
import sys
from dataclasses import replace
from typing import ClassVar

import pytest

import netemu
from netemu.faults import KINDS, Fault
from netemu.network.model import LINK_SETTINGS
from netemu.network.settings import Nanoseconds, Setting
from netemu.report.series import fault_spans
from netemu.scenario.load import load_scenario
from netemu.testing import assert_same_bits, run
from netemu.testing.schedules import draw_case
from tests.faults.bench import fault, plan_of


class Blackout(Fault):
    """Nothing reaches some agents before `delay` has passed, or at all if there is none."""

    kind = "blackout"
    ending = "dawn"
    keys: ClassVar = {"delay": Setting.of(Nanoseconds | None)}

    def placed(self, edges):
        inward = frozenset(edge for edge in edges if edge[1] in self.nodes)
        return Blackout(self.at, self.until, frozenset(), inward, self.settings, self.named)

    def on_link(self):
        return {"latency": self.settings["delay"]} if self.settings else None

    def idle_note(self, gradient_time):
        return "delays by nothing" if self.settings == {"delay": 0} else None


@pytest.fixture
def blackout(monkeypatch):
    monkeypatch.setitem(KINDS, "blackout", Blackout)


RING = {"topology": "ring:4", "step": 0.1, "iterations": 60}


def test_a_new_kind_acts_and_is_recorded_drawn_and_saved(blackout, tmp_path):
    late = fault("blackout", [1], "10ms", "30ms", delay="3ms")
    result = netemu.run(faults=[late], engine="sim", out=tmp_path, **RING)
    degraded = fault("degrade", [[0, 1]], "10ms", "30ms", latency="3ms")
    assert (result.x == netemu.run(faults=[degraded], engine="sim", **RING).x).all()
    assert result.links.set_index("receiver").delay_p95.idxmax() == "1"
    events = result.events.query("event != 'epoch'")[["event", "agents", "detail"]]
    assert events.to_numpy().tolist() == [["blackout", "1", "delay 3ms"], ["dawn", "1", ""]]
    assert list(fault_spans(result, "time")) == [pytest.approx(("blackout", 0.01, 0.03))]
    assert_same_bits(result, netemu.run(tmp_path / "scenario.toml"))


def test_a_new_kind_is_checked_paced_and_noted(blackout):
    with pytest.raises(netemu.InputError, match=r"faults\[1\].delay: 3 needs a unit"):
        plan_of(faults=[fault("blackout", [1], delay=3)])
    with pytest.raises(netemu.InputError, match="a crash fault takes no delay"):
        plan_of(faults=[fault("crash", [1], delay="3ms")])
    with pytest.raises(netemu.InputError, match="would wait for ever at a blackout"):
        plan_of(faults=[fault("blackout", [1])], pacing="sync")
    idle = run(faults=[fault("blackout", [1], delay="0ms")], pacing="sync", **RING)
    assert "faults[1] delays by nothing" in idle.summary["notes"]


def test_the_chaos_search_draws_a_new_kind(blackout):
    cases = (draw_case(seed, {}) for seed in range(20))
    case = next(case for case in cases if "blackout" in [f["kind"] for f in case["faults"]])
    assert any(isinstance(scheduled, Blackout) for scheduled in plan_of(**case).network.faults)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "crsh", "nodes": [1]}, ".kind: input should be 'crash', 'pause', 'slow', "),
        ({"knd": "crash"}, ": unknown key 'knd'; did you mean"),
        (fault("slow", [1], factr=2), ": unknown key 'factr'; did you mean"),
        (fault("crash", []), ": a crash fault needs nodes"),
        (fault("crash", [1], loss=0.1), ": a crash fault takes no loss"),
        (fault("crash", [1], links=[[0, 1]]), ": a crash fault takes no links"),
        (fault("slow", [1], factor=0.5), ".factor: input should be greater than or equal to 1"),
        (fault("degrade", [[0, 1]]), ": a degrade fault needs a link setting"),
        (fault("degrade", [[0, 1]], loss=1), ".loss: a link that delivers nothing is no link"),
        (fault("partition", [0, 1, 2, 3]), ": a partition names the agents of one side, not all"),
    ],
)
def test_a_bad_entry_is_named(entry, message):
    with pytest.raises(netemu.InputError, match=re.escape(f"faults[1]{message}")):
        plan_of(topology="ring:4", faults=[entry])


def test_every_link_setting_is_read_alike_in_all_three_places():
    written = {"latency": "2ms", "jitter": "1us", "distribution": "normal", "loss": "10%"}
    written |= {"burst": 2, "duplicate": 0.5, "corrupt": "1%", "mtu": "1e3"}
    written |= {"bandwidth": "1MB/s", "queue": 3}
    assert written.keys() == LINK_SETTINGS.keys()
    override = {"override": [{"links": ["0 -> 1"], **written}]}
    places = (
        {"links": written},
        {"links": override},
        {"faults": [fault("degrade", [[0, 1]], **written)]},
    )
    models = [plan_of(**place).network.models_of((0, 1))[-1].model for place in places]
    (model,) = {replace(one, delayed_by_fault=False) for one in models}
    assert (model.latency, model.loss, model.mtu, model.bandwidth) == (2_000_000, 0.1, 1000, 8e6)
    for place in places:
        scenario = load_scenario(None, place)
        assert load_scenario(scenario.model_dump(exclude_none=True), {}) == scenario
        assert pickle.loads(pickle.dumps(scenario)) == scenario


def test_links_and_faults_need_no_heavy_library():
    code = (
        "import sys, netemu.driver, netemu.faults, netemu.components;"
        "print({'pydantic', 'scipy', 'networkx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_kind_that_names_agents_and_acts_on_links_strikes_their_links(monkeypatch):
    class Jam(Fault):
        kind, ending = "jam", "clear"

        def on_link(self):
            return {"loss": 0.5}

    monkeypatch.setitem(KINDS, "jam", Jam)
    links = run(faults=[fault("jam", [1])], **RING).links
    assert links[links.lost > 0][["sender", "receiver"]].to_numpy().tolist() == [
        ["0", "1"],
        ["1", "2"],
    ]
