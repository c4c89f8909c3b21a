"""`netemu observe`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from netemu.cli import LAUNCHED
from netemu.cli.flags import AsJson
from netemu.cli.node import BundleFile, Wait, wait_seconds
from netemu.cli.run import RunOut, conclude, saying_if_stopped_early


def observe(
    bundle: BundleFile,
    out: RunOut = None,
    wait: Wait = None,
    as_json: AsJson = False,
    as_owner_of: Annotated[Path | None, typer.Option(hidden=True)] = None,
) -> None:
    """Start and record a bundled run, from its observer.bundle."""
    from netemu.deploy import observer
    from netemu.engines.bundle_file import read_bundle_file
    from netemu.progress import progress_bar

    with saying_if_stopped_early():
        file = read_bundle_file("observe", bundle)
    file = replace(file, wait=wait_seconds(wait) or file.wait)
    if as_owner_of:
        observer.become_owner_of(as_owner_of)
    with progress_bar(sys.stderr.isatty()) as bar:
        result = observer.observe(file, out, bar, LAUNCHED)
    conclude(result, as_json=as_json)
