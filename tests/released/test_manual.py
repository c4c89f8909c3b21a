"""What the manual of 0.1.0 told people to type still works. Its pages come from Git's history."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from netemu.scenario.load import load_scenario
from tests.examples import FOLDERS, blocks, run_examples, succeed

ROOT = Path(__file__).parents[2]
RELEASE = "514290c"
PAGES = [
    "README.md",
    "docs/data.md",
    "docs/deployment.md",
    "docs/faults.md",
    "docs/graphs.md",
    "docs/own-protocol.md",
    "docs/results.md",
    "docs/scenarios.md",
    "docs/sweeps.md",
    "docs/testing.md",
    "docs/tutorial.md",
]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The released manual and the files that it names, without the released code."""
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "archive", RELEASE, "README.md", "docs", *FOLDERS]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {RELEASE}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_still_run(release, page, tmp_path):
    run_examples(release / page, release, tmp_path)


def test_no_page_with_an_example_is_left_out(release):
    pages = {str(page.relative_to(release)) for page in release.rglob("*.md") if blocks(page)}
    assert pages == set(PAGES)


def test_the_scenario_files_still_load(release):
    files = list(release.glob("scenarios/**/*.toml"))
    assert len(files) == 16
    for file in files:
        load_scenario(file, {})


def test_each_module_that_it_runs_is_still_a_program(release):
    manual = "".join(page.read_text(encoding="utf-8") for page in release.rglob("*.md"))
    modules = set(re.findall(r"python -m ([\w.]+)", manual))
    assert len(modules) == 4
    for module in modules:
        spec = find_spec(module)
        assert spec, module
        if spec.submodule_search_locations:
            assert find_spec(f"{module}.__main__"), module
        else:
            assert "__main__" in Path(spec.origin).read_text(encoding="utf-8"), module


@pytest.mark.slow
def test_the_chaos_search_still_runs_from_a_terminal(release):
    search = ["netemu.testing", "nodes/heavy_ball.py:heavy_ball", "--schedules", "1"]
    succeed([sys.executable, "-m", *search], release)


@pytest.mark.slow
def test_the_compose_file_can_still_be_generated():
    text = succeed([sys.executable, "-m", "netemu.deploy.clone"], ROOT)
    assert yaml.safe_load(text)["services"]
