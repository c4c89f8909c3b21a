"""netemu works when it is installed, away from the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def call(*command, cwd):
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    return subprocess.check_output(command, cwd=cwd, env=env, text=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_run_and_report_work_from(source, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    call(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    python = tmp_path / "env/bin/python"
    # The libraries and the build backend are this environment's, so nothing is downloaded.
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    if source == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, cwd=ROOT)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    flags = "--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"
    call(python, "-m", "pip", "install", *flags, package, cwd=tmp_path)

    home = call(python, "-c", "import netemu; print(netemu.__file__)", cwd=tmp_path)
    assert Path(home.strip()).parent == site / "netemu"
    assert (site / "netemu/py.typed").exists()
    netemu = tmp_path / "env/bin/netemu"
    flags = "--topology", "ring:4", "--loss", "0.2", "--iterations", "500", "--out", "out", "--json"
    assert json.loads(call(netemu, "run", *flags, cwd=tmp_path))["verdict"] == "converged"
    call(netemu, "report", "out", cwd=tmp_path)
    assert "Converged" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for file in (ROOT / "netemu/watch/static").iterdir():
        assert (site / file.relative_to(ROOT)).exists()
