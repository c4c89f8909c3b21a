"""The manual's examples run, its scenarios load, and its links lead somewhere.

A block marked `shell`, not `sh`, needs other machines or make, and is left out.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from netemu.scenario.load import load_scenario

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_examples_run_in_order(page, tmp_path):
    for folder in ("nodes", "scenarios", "topologies"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in blocks(page):
        if language == "toml":
            if not code.startswith("# hosts.toml"):
                load_scenario(tomllib.loads(code), {})
            if named := re.match(r"# (\w+\.toml)\n", code):
                (tmp_path / named[1]).write_text(code, encoding="utf-8")
            continue
        (tmp_path / "example.py").write_text(code, encoding="utf-8")
        runner = ["-m", "pytest"] if "def test_" in code else ["-W", "error::RuntimeWarning"]
        command = {"sh": ["bash", "-ec", code], "python": [sys.executable, *runner, "example.py"]}
        if language in command:
            done = subprocess.run(
                command[language], cwd=tmp_path, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), target
