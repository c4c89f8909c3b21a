"""What a protocol logs is a measure like any other."""

import numpy as np
import pytest

import netemu
from netemu.report.pictures import curves


@netemu.protocol(tolerates_loss=True)
async def logs(node, scale: float = 1.0):
    x = node.x0
    while True:
        x = await node.average(x - node.step(0) * node.gradient(x))
        node.log(place=scale * (node.id + node.iteration), objective=7)
        if node.iteration >= 5 and node.id:
            node.log(**{"=late $_$": node.id})
        yield x


USUAL = {"protocol": logs, "topology": "ring:3", "step": 0.1, "iterations": 10, "engine": "sim"}


@pytest.mark.parametrize("engine", ["sim", "processes"])
@pytest.mark.parametrize("pacing", ["sync", "async"])
def test_each_name_is_a_column_of_means_in_the_result_and_its_folder(tmp_path, engine, pacing):
    result = netemu.run(out=tmp_path / "run", pacing=pacing, **USUAL | {"engine": engine})
    curve = result.metrics.set_index("iteration")
    np.testing.assert_array_equal(curve.place, [np.nan, *range(1, 11)])
    np.testing.assert_array_equal(curve["=late $_$"], [np.nan] * 6 + [1.5] * 5)
    assert result.summary["logged"] == {"place": 10, "logged_objective": 7, "=late $_$": 1.5}
    assert result.summary["objective"] < 1
    assert netemu.load(tmp_path / "run").metric_rows == result.metric_rows
    assert ",'=late" in (tmp_path / "run" / "metrics.csv").read_text()


def test_a_dead_agent_leaves_the_mean():
    crash = [{"kind": "crash", "nodes": [2], "at": "8ms"}]
    logged = netemu.run(**USUAL | {"iterations": 20}, faults=crash).summary["logged"]
    assert logged["=late $_$"] == 1


def test_plots_and_reports_draw_it():
    result = netemu.run(**USUAL)
    (line,) = result.plot(measure="place").axes[0].lines
    np.testing.assert_array_equal(line.get_ydata(), result.metrics.place)
    assert {"Place", "=late $_$"} < {image.title for image in curves({"run": [result]})}
    with pytest.raises(netemu.InputError, match="place"):
        result.plot(measure="plaice")


@pytest.mark.slow
def test_a_sweep_compares_by_it_beside_a_protocol_that_logs_nothing(tmp_path):
    vary = {"protocol": [logs, "dsgt"], "protocol.scale": [2, 1]}
    usual = {key: value for key, value in USUAL.items() if key != "protocol"}
    sweep = netemu.sweep(
        vary=vary, best_of="protocol.scale", measure="place", jobs=1, out=tmp_path / "s", **usual
    )
    assert sweep.table.place.dropna().tolist() == [10]
    assert [cell["place"] for cell in sweep.summary["cells"]] == [20, 10, None]
    assert netemu.load(tmp_path / "s").plot(measure="place").axes


def test_an_array_is_refused_by_name():
    async def logs_x(node):
        while True:
            node.log(point=node.x0)
            yield await node.average(node.x0)

    with pytest.raises(netemu.InputError, match="point is not"):
        netemu.run(**USUAL | {"protocol": logs_x})


def test_a_sweep_in_memory_has_it_in_its_table():
    assert netemu.sweep(vary={"seed": [0]}, measure="place", jobs=1, **USUAL).table.place[0] == 10


def test_the_arrays_engine_logs_the_same_and_refuses_a_sum_over_all_agents():
    @netemu.protocol(tolerates_loss=True, stacks=True)
    async def descent(node, alone: bool = True):
        x = node.x0
        while True:
            x = await node.average(x - 0.1 * node.gradient(x))
            node.log(own=node.value(x), size=np.linalg.norm(x, axis=-1 if alone else None))
            yield x

    usual = USUAL | {"protocol": descent, "loss": 0.2}
    alone, stacked = (netemu.run(**usual | {"engine": e}).metrics for e in ("sim", "arrays"))
    np.testing.assert_allclose(stacked[["own", "size"]], alone[["own", "size"]], rtol=1e-12)
    with pytest.raises(netemu.InputError, match="a number for each agent"):
        netemu.run(set={"protocol.alone": False}, **usual | {"engine": "arrays"})
