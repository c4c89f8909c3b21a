"""`netemu.load`: a run or a sweep, from its folder."""

from os import PathLike
from typing import TYPE_CHECKING

from netemu import result
from netemu.paths import user_path
from netemu.runfolder.layout import SWEEP_INDEX

if TYPE_CHECKING:
    from netemu.sweeps.result import Sweep


def load(folder: str | PathLike[str]) -> "result.Result | Sweep":
    """What `netemu.run` or `netemu.sweep` wrote to this folder, even if it is still running.

    None of the user's code is run. Raise InputError if the folder is damaged.
    """
    path = user_path(folder)
    if not (path / SWEEP_INDEX).is_file():
        return result.load(path)
    from netemu.sweeps.loading import load_sweep  # a run is read without the means to make one

    return load_sweep(path)
