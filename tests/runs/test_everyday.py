"""Small things that a person at a terminal or in a notebook meets."""

import os
import subprocess
import sys

import pytest

import netemu

SHORT = ("--engine", "sim", "--step", "0.1", "--iterations", "1", "--topology", "ring:3")


def command_line(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([sys.executable, "-m", "netemu", *arguments], check=False, **options)


def test_out_may_start_with_a_tilde_that_the_shell_left(tmp_path):
    home = os.environ | {"HOME": str(tmp_path)}
    run = command_line("run", *SHORT, "--out=~/mine", cwd=tmp_path, env=home)
    assert "after 1 iteration," in run.stdout
    assert netemu.load(tmp_path / "mine").summary["status"] == "finished"
    assert not (tmp_path / "~").exists()


def test_a_full_disk_gets_one_line():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        run = command_line("list", stdout=full)
    assert run.returncode
    assert run.stderr.startswith("netemu: [Errno 28]")
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(("name", "engine"), [("run", "processes"), ("sweep", "the first that")])
def test_help_names_the_commands_own_default_engine(name, engine):
    text = " ".join(command_line(name, "--help").stdout.split())
    assert f"or ray. [default: {engine}" in text
    assert f"{name} [OPTIONS] [SCENARIO.toml] " in text


def test_without_a_terminal_the_bar_is_plain_text_and_is_wiped(capsys):
    netemu.run(engine="sim", step=0.1, iterations=5, progress=True)
    shown = capsys.readouterr().err
    assert "objective 0.69" in shown
    assert all(line.isprintable() for line in shown.split("\r"))
    assert shown.split("\r")[-2].isspace()


def test_report_is_a_keyword_too(tmp_path):
    netemu.run(engine="sim", step=0.1, iterations=5, out=tmp_path, report=True)
    assert "pull-sum-gt" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("label", "named"), [(None, "'sex'"), ("ill", "'ill'")])
def test_the_summary_names_the_label_column(tmp_path, label, named):
    (tmp_path / "t.csv").write_text("ill,age,sex\n0,31,1\n1,52,0\n1,47,1\n0,28,0\n")
    settings = {"topology": "ring:2", "engine": "sim", "step": 0.001, "iterations": 1}
    result = netemu.run(data=tmp_path / "t.csv", label=label, **settings)
    assert f"t.csv (4 × 2; label: {named})" in result.summary["problem"]
