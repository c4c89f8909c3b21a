import networkx as nx
import numpy as np
import pytest

import netemu

ODD = "_$\\oops$"


@pytest.fixture(scope="module")
def swept():
    graphs = [nx.Graph([(0, 1), (1, 2)], name=ODD), "ring:3"]
    vary = {"topology": graphs, "protocol": ["pull-sum-gt", "ass-dsgt"], "seed": range(3)}
    return netemu.sweep(vary=vary, iterations=30, step=0.1, loss=0.1, recovery="none", jobs=1)


def legend(panel):
    return [text.get_text() for text in panel.legends[0].get_texts()]


def test_each_condition_has_a_panel_against_iterations_and_exchanges(swept):
    first, second = swept.plot().subfigs
    assert [panel.get_suptitle() for panel in (first, second)] == [ODD, "ring:3"]
    assert [axes.get_xlabel() for axes in first.axes] == ["iterations", "exchanges"]
    assert [axes.lines[0].get_xdata()[-1] for axes in first.axes] == [30, 60]
    assert legend(first) == ["pull-sum-gt", "ass-dsgt"]
    assert legend(second) == ["pull-sum-gt", "ass-dsgt (refused)"]


def test_a_curve_is_the_median_of_its_seeds_in_a_band(swept):
    (axes,) = swept.plot(measure="grad_norm", against="iteration").subfigs[0].axes
    seeds = np.array([cell.result.metrics.grad_norm for cell in swept.cells[:3]])
    np.testing.assert_allclose(axes.lines[0].get_ydata(), np.median(seeds, axis=0))
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((seeds.min(), seeds.max()))


def test_the_plot_and_the_table_name_the_recovery(swept):
    assert "recovery none" in swept.plot().get_suptitle()
    assert "Recovery from loss: none" in repr(swept)
    assert set(swept.table.recovery) == {"none"}


def test_a_name_is_not_read_as_mathtext(swept, tmp_path):
    swept.plot(tmp_path / "plot.svg")
    assert ODD in (tmp_path / "plot.svg").read_text()
