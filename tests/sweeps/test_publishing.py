"""Figures and tables for a paper."""

import pytest

import netemu
from netemu.report.look import without_file
from netemu.sweeps.latex import escape

MINE = """\
async def my_method(node):
    x = node.x0
    while True:
        x = await node.average(x - node.step(0) * node.gradient(x))
        yield x
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "mine.py").write_text(MINE)
    (folder / "lab.edges").write_text("0 1\n1 2\n2 0\n")
    vary = {"protocol": [f"{folder}/mine.py:my_method", "pull-sum-gt"], "step": [0.1, 0.3]}
    graph = folder / "lab.edges"
    return netemu.sweep(vary=vary, best_of="step", topology=graph, iterations=40, target=1, jobs=1)


def legend(figure):
    (found,) = figure.legends or figure.subfigs[0].legends
    return [text.get_text() for text in found.get_texts()]


def test_no_legend_names_a_file(swept):
    assert legend(swept.plot(against="time")) == ["my_method, step 0.3", "pull-sum-gt, step 0.3"]
    assert legend(swept.cells[0].result.plot(against="time")) == ["my-method on lab"]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("data/a9a.libsvm.gz", "a9a"),
        ("/data/mnist/", "mnist"),
        *[(same, same) for same in ("1Mbit/s", "dirichlet:0.5", "0.5ms", "1e-06", "2.5e-06")],
        *[(same, same) for same in ("Sepal.Length", ".5ms")],
    ],
)
def test_only_files_are_renamed(name, shown):
    assert without_file(name) == shown


@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        ({"my_method": "Ours", "step": None}, ["Ours", "pull-sum-gt"]),
        ({"mine.py:my_method": "Ours", "step": "h ="}, ["Ours, h = 0.3", "pull-sum-gt, h = 0.3"]),
        ({"my_method, step 0.3": "$5 & $6"}, ["$5 & $6", "pull-sum-gt, step 0.3"]),
    ],
)
def test_labels_replace_values_keys_or_whole_entries(swept, labels, shown):
    assert legend(swept.plot(against="time", labels=labels)) == shown


def test_a_figure_takes_a_size_and_texts_and_embeds_truetype(swept, tmp_path):
    look = {"title": "", "ylabel": r"$\|x - x^*\|$", "size": (3.5, 2.6), "math": True}
    figure = swept.plot(tmp_path / "a.pdf", against="bytes", **look)
    assert (figure.get_suptitle(), tuple(figure.get_size_inches())) == ("", (3.5, 2.6))
    assert figure.axes[0].get_ylabel() == look["ylabel"]
    first, second = swept.cells[0].result, swept.cells[2].result
    both = first.plot(against="time", label="Ours", beside={"Theirs": second})
    assert legend(both) == ["Ours", "Theirs"]
    both.savefig(tmp_path / "b.pdf")
    for name in ("a.pdf", "b.pdf"):
        content = (tmp_path / name).read_bytes()
        assert b"/FontFile2" in content
        assert b"/Type3" not in content


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"labels": {"pull-sum": "x"}}, "did you mean pull-sum-gt"),
        ({"labels": ["a"]}, "takes a dict"),
        ({"size": 3}, "in inches"),
        ({"title": r"$\oops$", "math": True}, "cannot typeset"),
    ],
)
def test_a_bad_look_is_refused(swept, keywords, cause):
    with pytest.raises(netemu.InputError, match=cause):
        swept.plot(against="time", **keywords)


def test_the_latex_table_has_the_tables_rows_and_bolds_the_least_cost(swept):
    lines = swept.latex(labels={"gradients": None}).splitlines()
    assert lines[2] == r"protocol & step & distance & iterations & exchanges & time & bytes \\"
    rows = [line.split(" & ") for line in lines[4:-2]]
    assert {row[0] for row in rows} == {r"my\_method", "pull-sum-gt"}
    assert rows[0][3] == rf"\textbf{{{swept.table.target_iterations[0]:.0f}}}"


def test_users_text_stays_text_in_latex(swept):
    labels = {"my_method": r"[1] 5% $\input{x}$"}
    assert r"{[}1{]} 5\% \$\textbackslash{}input\{x\}\$ &" in swept.latex(labels=labels)
    assert r"5\% $x_1$ &" in swept.latex(labels={"my_method": "5% $x_1$"}, math=True)
    assert escape("a&b#\n--") == r"a\&b\# -{}-"
