import json

import pytest
import typer
from typer.testing import CliRunner

from netemu.cli.graph import graph
from netemu.errors import InputError


def run(*arguments):
    app = typer.Typer()
    app.command()(graph)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_json_has_the_metrics():
    summary = json.loads(run("cycle:20", "--json"))
    assert (summary["nodes"], summary["edges"], summary["two_way_pairs"]) == (20, 40, 20)
    assert (summary["kappa"], summary["theta_a"]) == pytest.approx((1, 20))
    assert round(summary["spectral_gap"], 4) == round(1 - summary["beta"], 4) == 0.0245


def test_the_gap_is_that_of_the_varying_matrices():
    summary = json.loads(run("exponential:4", "--json", "--set", "topology.varying=one-peer"))
    assert summary["spectral_gap"] == pytest.approx(1 - 0.5**0.5)


def test_text_fits_the_terminal_and_keeps_names(tmp_path):
    path = tmp_path / "[bold]net.txt"
    path.write_text("a b\nb a\nb [red]c\n")
    text = run(path, "--set", "topology.largest_part=true", "--plot", tmp_path / "net.png")
    assert text.startswith("[bold]net.txt\n") and "[red]c" in text
    assert max(map(len, text.splitlines())) < 80
    assert (tmp_path / "net.png").read_bytes().startswith(b"\x89PNG")


def test_the_seed_picks_the_graph():
    assert run("random:12", "--seed", 1) == run("random:12", "--seed", 1) != run("random:12")


@pytest.mark.parametrize(("name", "message"), [("a.txt", r"\.png"), ("no/a.png", "cannot write")])
def test_a_picture_that_cannot_be_written_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        run("ring:3", "--plot", tmp_path / name)
