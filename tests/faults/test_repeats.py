"""A fault with `every` is the list of its turns."""

import re

import pytest

import netemu
from netemu.plan import repeats
from netemu.testing import assert_same_bits, run
from tests.faults.bench import fault, plan_of

RING = {"topology": "cycle:4", "step": 0.1}


def times(result, event):
    return [round(1e3 * time) for time in result.events.query("event == @event").time]


@pytest.mark.parametrize(
    ("kind", "who", "settings"),
    [
        ("crash", [1], {}),
        ("slow", [1], {"factor": 3}),
        ("partition", [0, 1], {}),
        ("degrade", [[0, 1]], {"loss": 0.5}),
        ("drop", [1], {"count": 2}),
    ],
)
def test_it_gives_the_bits_of_its_turns_written_out(kind, who, settings):
    series = fault(kind, who, "5ms", "70ms", every="30ms", lasts="12ms", **settings)
    spans = [("5ms", "17ms"), ("35ms", "47ms"), ("65ms", "70ms")]
    turns = [fault(kind, who, *span, **settings) for span in spans]
    one, other = (run(faults=faults, duration="120ms", **RING) for faults in ([series], turns))
    assert_same_bits(one, other)
    assert one.events.equals(other.events)
    assert times(one, kind) == [5, 35, 65]


@pytest.mark.parametrize(
    ("others", "pacing"),
    [
        ([], "async"),
        ([fault("pause", [0, 1, 2, 3], every="20ms", lasts="18ms")], "async"),
        ([fault("pause", [0], "2ms", "300ms")], "sync"),
        ([fault("slow", [0], factor=10)], "sync"),
        ([{"kind": "degrade", "latency": "8ms"}], "sync"),
        ([{"kind": "delay", "by": "8ms"}], "sync"),
    ],
)
def test_it_repeats_to_the_end_of_a_run_of_unknown_length(others, pacing):
    series = {"kind": "duplicate", "count": 1, "every": "10ms"}
    result = run(faults=[series, *others], pacing=pacing, iterations=20, **RING)
    length = round(1e3 * result.summary["emulated_seconds"], 6)
    assert times(result, "duplicate") == list(range(0, int(length) + 1, 10))
    assert result.summary["notes"] == []


def test_a_run_that_outlasts_the_turns_says_so(monkeypatch):
    monkeypatch.setattr(repeats, "_longest_run", lambda *_: 4_000_000)
    result = run(faults=[{"kind": "duplicate", "every": "10ms"}], iterations=50, **RING)
    [note] = result.summary["notes"]
    assert note.startswith("faults[1] did not repeat after 0.01 s")


def test_later_entries_keep_their_numbers_and_their_precedence(tmp_path):
    faults = [
        fault("degrade", [[0, 1]], latency="1ms", every="10ms", lasts="5ms"),
        fault("degrade", [[0, 1]], latency="2ms"),
        fault("crash", [1], "9s"),
    ]
    result = netemu.run(faults=faults, engine="sim", duration="90ms", out=tmp_path, **RING)
    link = result.links.set_index(["sender", "receiver"]).loc["0", "1"]
    assert link.delay_p05 == 0.002
    assert [note.split(" at ")[0] for note in result.summary["notes"]] == ["faults[3] was due"]
    assert result.scenario.count("[[faults]]") == 3
    assert_same_bits(result, netemu.run(tmp_path / "scenario.toml"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"every": "1s"}, "a pause fault with every needs lasts"),
        ({"lasts": "1s"}, "lasts goes with every"),
        ({"every": "1s", "lasts": "1s"}, "lasts must be shorter than every"),
        ({"every": 0, "lasts": "1s"}, "every and lasts must be longer than nothing"),
        ({"every": "2ns", "lasts": "1ns"}, "it would have 500,000,000 turns"),
    ],
)
def test_a_bad_series_is_named(keys, message):
    with pytest.raises(netemu.InputError, match=re.escape(f"faults[1]: {message}")):
        plan_of(faults=[fault("pause", [1], **keys)], duration="1s")
