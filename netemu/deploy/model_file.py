"""The file in which a node keeps its x, in the format of final.npz.

It is replaced in one step, so whenever the node dies, the file is whole. It also says which bundle
it is of, and whether the run finished, so that only an unfinished run is ever taken up or replaced.
"""

import os
import zlib
from hashlib import blake2b
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from netemu.engines.bundle_file import AgentFile
from netemu.errors import InputError
from netemu.vectors import Vector


class ModelFile:
    """Raise InputError if `path` cannot be written, or holds anything that must not be replaced.

    earlier_x: what an earlier process of this node left, if the run can take it up.
    failure: why the last save failed, if it did.
    """

    def __init__(self, path: Path, file: AgentFile) -> None:
        self.path = path
        self.failure = ""
        self.earlier_x: Vector | None = None
        self._name = file.bundle.name
        keys = file.endpoints.keys
        self._bundle = blake2b(keys.public if keys else b"", digest_size=8).hexdigest()
        if not os.access(path.parent, os.W_OK | os.X_OK) or not path.parent.is_dir():
            raise InputError(f"cannot write x to the folder {path.parent}; name another with --out")
        if not os.path.lexists(path):
            return
        if file.bundle.timing.survives_crashes:
            self.earlier_x = self._unfinished_x(file.bundle.setup.objective.x0.shape)
        if self.earlier_x is None:
            raise InputError(f"{path} is already there; name a new file with --out")

    def save(self, x: bytes, *, finished: bool = False) -> None:
        """A full disk must not end the run, so a failure is only noted."""
        draft = self.path.with_name(f".{self.path.name}.part")
        rows, nodes = np.frombuffer(x)[None], np.array([self._name])
        try:
            draft.unlink(missing_ok=True)
            with draft.open("xb") as saved:
                np.savez(saved, x=rows, nodes=nodes, bundle=self._bundle, finished=finished)
                saved.flush()
                os.fsync(saved.fileno())
            draft.replace(self.path)
            self.failure = ""
        except OSError as error:
            self.failure = f"cannot write x to {self.path}: {error.strerror}"

    def _unfinished_x(self, shape: tuple[int, ...]) -> Vector | None:
        try:
            with self.path.open("rb") as opened, np.load(opened) as saved:
                if str(saved["bundle"]) != self._bundle or saved["finished"]:
                    return None
                x: Vector = saved["x"].astype(float).reshape(shape)
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error):
            return None
        return x if np.isfinite(x).all() else None
