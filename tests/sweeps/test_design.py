"""From flags and a [sweep] table to cells. Nothing here runs."""

from itertools import count

import networkx as nx
import numpy as np
import pytest

from netemu import InputError
from netemu.sweeps.axes import parse_vary
from netemu.sweeps.cells import make_cells
from netemu.sweeps.design import make_design
from netemu.sweeps.pool import count_jobs


def cells_of(vary, source=None, **settings):
    return make_cells(make_design(source, settings, vary))


def values_of(cells):
    return [tuple(cell.settings.values()) for cell in cells]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("loss=0, 10%,0.2", {"links.loss": [0, "10%", 0.2]}),
        ("protocol=dsgt,my.py:rule", {"protocol.name": ["dsgt", "my.py:rule"]}),
        ("problem.hidden=[8,4],[16]", {"problem.hidden": [[8, 4], [16]]}),
        ('data="a,b.csv",c.csv', {"problem.data": ["a,b.csv", "c.csv"]}),
    ],
)
def test_values_are_split_at_commas_outside_brackets_and_quotes(text, expected):
    assert parse_vary([text]) == expected


@pytest.mark.parametrize("text", ["loss", "loss=", "loss=0,,0.1"])
def test_a_missing_value_is_refused(text):
    with pytest.raises(InputError, match="lacks a value"):
        parse_vary([text])


def test_the_grid_is_the_product_of_ranges_arrays_and_lists_without_repeats():
    cells = cells_of({"loss": np.array([0, 0.5, 0.5]), "seed": ["1..2", 7]})
    assert values_of(cells) == [(loss, seed) for loss in (0, 0.5) for seed in (1, 2, 7)]
    assert (cells[-1].scenario.links.loss, cells[-1].scenario.seed) == (0.5, 7)


def test_objects_are_shown_by_name_and_told_apart():
    graphs = [nx.cycle_graph(3), nx.cycle_graph(4), nx.Graph([(0, 1)], name="pair")]
    cells = cells_of({"topology": graphs})
    assert values_of(cells) == [("graph #1",), ("graph #2",), ("pair",)]
    assert [cell.scenario.topology.graph for cell in cells] == graphs


CASES = {
    "sweep": {
        "best_of": "protocol.step",
        "seed": [0, 1],
        "case": [
            {"protocol": {"name": "dsgt", "step": [0.1, 0.2]}},
            {"protocol.name": "frost", "protocol.step": 0.01},
        ],
    }
}


def test_each_case_is_a_grid_crossed_with_the_common_keys():
    assert values_of(cells_of({}, CASES)) == [
        *((seed, "dsgt", step) for seed in (0, 1) for step in (0.1, 0.2)),
        *((seed, "frost", 0.01) for seed in (0, 1)),
    ]


def test_flags_replace_what_the_file_varies():
    cells = cells_of({"seed": [5]}, CASES, step=0.5)
    assert values_of(cells) == [(5, "dsgt"), (5, "frost")]
    assert {cell.scenario.protocol.step for cell in cells} == {0.5}


def test_paths_are_relative_to_where_they_were_written(tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/s.toml").write_text('[sweep]\nproblem.data = ["a.csv"]\n')
    monkeypatch.chdir(tmp_path)
    (cell,) = cells_of({"topology": ["g.edges"]}, "deep/s.toml")
    assert cell.scenario.problem.data == str(tmp_path / "deep/a.csv")
    assert cell.scenario.topology.graph == str(tmp_path / "g.edges")


def test_an_option_goes_only_to_the_protocols_that_take_it():
    cells = cells_of({"protocol": ["dsgt", "mg-pull-sum-gt"], "protocol.gossips": [2, 4]})
    assert values_of(cells) == [("dsgt",), ("mg-pull-sum-gt", 2), ("mg-pull-sum-gt", 4)]
    assert [c.scenario.protocol.model_extra for c in cells] == [{}, {"gossips": 2}, {"gossips": 4}]


@pytest.mark.parametrize(
    ("source", "settings", "engine"),
    [
        (None, {}, "sim"),
        (None, {"clock": "wall"}, "processes"),
        (None, {"engine": "processes"}, "processes"),
        ({"engine": "processes"}, {}, "processes"),
    ],
)
def test_cells_use_sim_unless_an_engine_is_named_or_needed(source, settings, engine):
    assert {c.scenario.engine for c in cells_of({"seed": [0, 1]}, source, **settings)} == {engine}


def test_cells_of_many_processes_run_one_at_a_time():
    cells = cells_of({"seed": range(4)}, clock="wall")
    assert [count_jobs(asked, cells) for asked in (None, 3, 99)] == [1, 3, 4]
    with pytest.raises(InputError, match="from 1 up"):
        count_jobs(0, cells)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"links.los": [0]}, "did you mean loss"),
        ({"link.loss": [0]}, "did you mean links"),
        ({"sede": [0]}, "did you mean seed"),
        ({"protocol.stpe": [0.1]}, "did you mean step"),
        ({"protocol.warmpu": [1]}, "did you mean warmup"),
        ({"protocol": ["dsgt", "dsgtt"]}, "did you mean dsgt"),
        ({"protocol.warmup": [1, "soon"]}, "protocol.warmup"),
        ({"loss": [0, 2]}, "not a share"),
        ({"loss": []}, "no values"),
        ({}, "nothing varies"),
        ({"seed": ["0..999999999999"]}, "limit of 10,000"),
        ({"seed": count()}, "limit of 10,000"),
        ({"seed": range(5000), "iterations": range(1, 5001)}, "25,000,000 cells"),
    ],
)
def test_a_bad_grid_is_refused(vary, message):
    with pytest.raises(InputError, match=message):
        cells_of(vary)


@pytest.mark.parametrize(
    ("source", "settings", "options", "message"),
    [
        (None, {"loss": 0.1}, {}, "both set and varied"),
        (None, {}, {"best_of": "step"}, "but the sweep compares links.loss"),
        (None, {}, {"best_of": "seed"}, "cannot name the seed"),
        (None, {}, {"measure": "distanse"}, "did you mean distance"),
        ({"sweep": [1]}, {}, {}, "sweep is a table"),
        ({"sweep": {"case": {"seed": 1}}}, {}, {}, r"\[\[sweep.case\]\]"),
    ],
)
def test_bad_options_are_refused(source, settings, options, message):
    with pytest.raises(InputError, match=message):
        make_cells(make_design(source, settings, {"loss": [0, 0.1], "seed": [0, 1]}, **options))
