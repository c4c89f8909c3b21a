"""The curves, and the per-agent table that the report ranks."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import netemu
from netemu.report.figures import render
from netemu.report.plots import plot_curves


def scaled(run, factor):
    rows = [row | {"distance": factor * row["distance"]} for row in run.metric_rows]
    return replace(run, metric_rows=rows)


def test_a_result_plots_its_error_for_a_notebook_and_a_file(runs, tmp_path):
    run = netemu.load(runs("faulty"))
    figure = run.plot(tmp_path / "curve.pdf")
    for axes, against in zip(figure.axes, ("iteration", "time", "bytes"), strict=True):
        np.testing.assert_array_equal(
            axes.lines[0].get_xydata(), run.metrics[[against, "distance"]]
        )
    assert figure.legends[0].get_texts()[0].get_text().endswith("recovery sums")
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert (tmp_path / "curve.pdf").read_bytes().startswith(b"%PDF")


def test_a_fault_is_shaded_from_its_start_to_its_end(runs):
    (axes,) = netemu.load(runs("faulty")).plot(against="time").axes
    (shade,) = axes.patches
    box = shade.get_path().get_extents(shade.get_patch_transform())
    assert (box.xmin, box.xmax) == pytest.approx((0.1, 0.2))


def test_a_group_is_its_median_in_a_band_under_a_plain_label(runs):
    run = netemu.load(runs("alone"))
    figure = plot_curves({"_a $x^$": [scaled(run, factor) for factor in (1, 2, 9)]})
    distance = run.metrics["distance"]
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), 2 * distance)
    band = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((distance.min(), 9 * distance.max()))
    assert b"_a $x^$" in render(figure, "svg")


@pytest.mark.parametrize("measure", ["distance", "objective"])
def test_a_run_that_blew_up_does_not_flatten_the_others(runs, measure):
    groups = {kind: [netemu.load(runs(kind))] for kind in ("converged", "diverged")}
    assert groups["diverged"][0].metrics[measure].max() > 1e9
    assert plot_curves(groups, measure).axes[0].get_ylim()[1] < 1e3


@pytest.mark.parametrize(
    ("asked", "advice"),
    [
        ({"measure": "distanse"}, "did you mean distance"),
        ({"against": "byte"}, "did you mean bytes"),
        ({"path": "curve.txt"}, "end it in .png"),
    ],
)
def test_a_mistake_gets_advice(runs, asked, advice):
    with pytest.raises(netemu.InputError, match=advice):
        netemu.load(runs("alone")).plot(**asked)


@pytest.mark.parametrize("kind", ["faulty", "split", "dead"])
def test_the_agents_table_agrees_with_the_summary(runs, kind):
    run = netemu.load(runs(kind))
    assert list(run.agents["agent"]) == run.nodes
    assert run.agents["iterations"].max() == run.summary["iterations"]
    assert run.agents["distance"].max() == pytest.approx(run.summary["distance"])
    assert list(run.agents["agent"][run.agents["distance"].isna()]) == run.summary["missing"]


@pytest.mark.parametrize("against", ["bytes", ["iteration", "bytes"]])
def test_ticks_and_legend_fit_a_papers_column(runs, against):
    run = netemu.load(runs("alone"))
    label = r"Our method, with a long name and a step of $\alpha = 0.3$ that is tuned on a grid"
    figure = run.plot(against=against, label=label, beside={"B": run}, size=(3, 2.8), math=True)
    figure.draw_without_rendering()
    (legend,) = figure.legends
    assert legend.get_window_extent().width <= figure.bbox.width
    assert legend.get_texts()[0].get_text().replace("\n", " ") == label
    for axes in figure.axes:
        boxes = [text.get_window_extent() for text in axes.get_xticklabels()]
        assert boxes
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_a_sweeps_title_and_legends_fit_a_papers_column():
    vary = {"protocol": ["pull-sum-gt", "mg-pull-diag-gt"], "loss": [0, 0.1]}
    sweep = netemu.sweep(vary=vary, topology="cycle:3", step=0.1, iterations=5, jobs=1)
    figure = sweep.plot(against="bytes", size=(3.5, 3))
    figure.draw_without_rendering()
    assert figure.texts[0].get_window_extent().width <= figure.bbox.width
    left, right = (panel.legends[0].get_window_extent() for panel in figure.subfigs)
    assert 0 <= left.x0 < left.x1 < right.x0 < right.x1 <= figure.bbox.width
