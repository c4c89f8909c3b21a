"""A folder of IDX files, named as MNIST's are."""

import math
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from netemu import limits
from netemu.data.dataset import Dataset
from netemu.errors import InputError
from netemu.tables.files import read_bytes


def holds_idx(folder: Path) -> bool:
    """Whether the folder has a file of images, named as MNIST's are."""
    return any(folder.glob("*-images*idx3-ubyte*"))


def read_idx_folder(folder: Path) -> Dataset:
    """Pixels scaled to [0, 1]. The t10k files, where they are present, are the test rows."""
    prefixes = ["train", "t10k"] if any(folder.glob("t10k-*")) else ["train"]
    images = [_array(folder, f"{prefix}-images", 3) for prefix in prefixes]
    labels = [_array(folder, f"{prefix}-labels", 1) for prefix in prefixes]
    if (
        list(map(len, images)) != list(map(len, labels))
        or images[0].shape[1:] != images[-1].shape[1:]
    ):
        raise InputError(f"the images and labels in {folder} do not match; fetch them again")
    pixels = np.concatenate(images)
    return Dataset(
        folder.name,
        np.divide(pixels.reshape(len(pixels), -1), 255, dtype=np.float32),
        np.concatenate(labels).astype(np.float64),
        lambda row: f"{folder.name}, image {row + 1}",
        held_out=len(pixels) - len(images[0]),
    )


def _array(folder: Path, stem: str, axes: int) -> NDArray[np.uint8]:
    paths = sorted(path for path in folder.glob(f"{stem}*idx{axes}-ubyte*") if path.is_file())
    if not paths:
        raise InputError(f"{folder} lacks {stem}-idx{axes}-ubyte, which may be compressed; add it")
    raw, start = read_bytes(paths[0], limits.DATA_FILE_BYTES), 4 + 4 * axes
    if len(raw) > start and raw[:4] == bytes([0, 0, 8, axes]):
        shape = struct.unpack_from(f">{axes}I", raw, 4)
        if math.prod(shape) == len(raw) - start:
            return np.frombuffer(raw, np.uint8, offset=start).reshape(shape)
    raise InputError(f"{paths[0]} is not a whole IDX file of bytes; fetch it again")
