import re
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netemu import InputError
from netemu.scenario.load import load_scenario
from netemu.scenario.settings import parse_settings
from netemu.units import format_duration, parse_duration, parse_rate, parse_share

FILE = """
iterations = 10
[topology]
graph = "graphs/mine.edges"
[problem]
data = "rows.csv"
[links]
loss = "10%"
latency = "5ms"
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "s.toml").write_text(FILE)
    return tmp_path / "s.toml"


def test_settings_beat_the_file_and_leave_the_rest(path):
    scenario = load_scenario(path, {"loss": "0.3", "duration": "1s"})
    assert (scenario.links.loss, scenario.links.latency) == (0.3, 5_000_000)
    assert (scenario.iterations, scenario.duration) == (None, 10**9)


def test_paths_are_relative_to_where_they_were_written(path, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    scenario = load_scenario(path, {"data": "other.csv"})
    assert scenario.topology.graph == str(tmp_path / "graphs/mine.edges")
    assert scenario.problem.data == str(tmp_path / "elsewhere/other.csv")


def test_a_file_copied_from_a_page_and_saved_on_windows_reads_the_same(path, tmp_path):
    (tmp_path / "w.toml").write_bytes(
        FILE.replace("\n", "\r\n").replace(" ", "\xa0").encode("utf-8-sig")
    )
    assert load_scenario(tmp_path / "w.toml", {}) == load_scenario(path, {})


def test_set_takes_toml_values_and_bare_text():
    texts = [
        "links.loss=0.1",
        "links.latency = 5ms",
        "topology.two_way=true",
        "problem.hidden=[4,2]",
    ]
    assert list(parse_settings(texts).values()) == [0.1, "5ms", True, [4, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("loss = 0.1", "'loss' belongs under [links]"),
        ("[links]\nseed = 1", "'seed' belongs at the top"),
        ("[protocol]\niterations = 1", "'iterations' belongs at the top"),
        ("topology = 'ring:3'", "write [topology], and under it graph"),
        ("[link]\nloss = 0.1", "did you mean links?"),
        ("[links]\nlatency = 50ms", "line 2"),
        ("[[faults]]\nkind = 'crash'\nnodes = [1]\nat = '2s'\nuntil = '1s'", "faults[1]: until"),
        ("engine = 'docker'", "'processes', 'sim', 'arrays', 'compose' or 'ray', not 'docker'"),
        ("[faults]\nkind = 'crash'", "begin each with [[faults]]"),
        ("[[faults]]\nkind = 'crash'\nnodes = 7", "in brackets, as in [7]"),
        ("[[faults]]\nnodes = [7]", "faults[1].kind: this is required"),
        ("warmup = 2", "'warmup' belongs under [protocol]"),
        ("format = 0", "format"),
        ("\n", "is empty"),
        ("```toml\nseed = 1\n```", "in '```toml'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        load_scenario(tmp_path / "s.toml", {})


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_duration, "1.5 s", 1_500_000_000),
        (parse_duration, "250µs", 250_000),
        (parse_duration, "2min", 120 * 10**9),
        (parse_duration, 0, 0),
        (parse_duration, timedelta(milliseconds=3), 3_000_000),
        (parse_share, "12.5 %", 0.125),
        (parse_rate, "10Mbit/s", 1e7),
        (parse_rate, "250 kbps", 250e3),
        (parse_rate, "1MB/s", 8e6),
    ],
)
def test_units(parse, text, value):
    assert parse(text) == value


@given(st.integers(0, 10**17))
def test_a_written_duration_reads_back_exactly(nanoseconds):
    assert parse_duration(format_duration(nanoseconds)) == nanoseconds


@pytest.mark.parametrize("number", ["1e4", "10,000", "10_000", " 10000", 1e4, np.int32(10_000)])
def test_a_whole_number_is_read_as_people_write_it(number):
    keys = ("iterations", "seed", "batch", "rows", "mtu")
    scenario = load_scenario(None, dict.fromkeys(keys, number))
    problem = scenario.problem
    read = scenario.iterations, scenario.seed, problem.batch, problem.rows, scenario.links.mtu
    assert [(type(value), value) for value in read] == [(int, 10_000)] * len(keys)


@pytest.mark.parametrize("number", ["10.000", "1,5", "2.5", "10k", "nan", "1e999999", True, 0])
def test_no_whole_number_is_guessed(number):
    with pytest.raises(InputError, match=r"^iterations: "):
        load_scenario(None, {"iterations": number})


def test_keywords_may_be_numpy_scalars_tuple_names_and_a_protocols_own_keys():
    crash = {"kind": "crash", "nodes": [(0, 1)]}
    scenario = load_scenario(None, {"hidden": np.int64(4), "warmup": 2, "faults": [crash]})
    assert scenario.problem.hidden == [4]
    assert scenario.protocol.model_extra == {"warmup": 2}
    assert scenario.faults[0].nodes == ["(0, 1)"]


def test_a_tilde_is_home_only_where_it_names_one(path, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    scenario = load_scenario("~/s.toml", {"data": "~$rows.csv", "start": "~/old"})
    assert scenario.topology.graph == str(tmp_path / "graphs/mine.edges")
    assert scenario.problem.data == str(Path.cwd() / "~$rows.csv")
    assert scenario.start == tmp_path / "old"
