"""Running the examples on a page of the manual.

A block marked `shell`, not `sh`, needs other machines or make, and is left out.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from netemu.scenario.load import load_scenario

FOLDERS = ("nodes", "scenarios", "topologies")  # what the examples name


def blocks(page):
    """The page's fenced blocks, each as its language and its code."""
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"))


def run_examples(page, checkout, folder):
    """Run the page's blocks in order, in `folder`, beside copies of the checkout's own files."""
    for name in FOLDERS:
        shutil.copytree(checkout / name, folder / name)
    for language, code in blocks(page):
        if language == "toml":
            _load(code, folder)
        elif language == "sh":
            succeed(["bash", "-ec", code], folder)
        elif language == "python":
            (folder / "example.py").write_text(code, encoding="utf-8")
            options = ["-m", "pytest"] if "def test_" in code else ["-W", "error::RuntimeWarning"]
            succeed([sys.executable, *options, "example.py"], folder)


def succeed(command, folder):
    """The output of a command that must succeed, with this Python's `netemu` on its path."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def _load(code, folder):
    """A block that begins with a file's name is also saved, for the commands that follow."""
    if not code.startswith("# hosts.toml"):
        load_scenario(tomllib.loads(code), {})
    named = re.match(r"# (?P<file>\w+\.toml)\n", code)
    if named:
        (folder / named["file"]).write_text(code, encoding="utf-8")
