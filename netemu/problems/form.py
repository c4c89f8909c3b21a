"""A model's form: all that it takes, apart from x, to predict from a new row.

A run folder keeps it in model.json, with model.npz for its arrays and model.pickle for a PyTorch
module. So a prediction needs neither the training file nor the file that defined the module.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from netemu.data import labels
from netemu.data.dataset import Column, Dataset, Encoding
from netemu.data.features import Scaling
from netemu.errors import InputError
from netemu.objectives.loss import Loss
from netemu.objectives.mlp import Mlp
from netemu.problems.kinds import TORCH, Kind
from netemu.scenario import stored
from netemu.scenario.problem import ProblemTable
from netemu.vectors import Vector

FORM, _ARRAYS, _MODULE = "model.json", "model.npz", "model.pickle"
_MALFORMED = ValueError, KeyError, TypeError, EOFError, BadZipFile


@dataclass(eq=False)
class Form:
    """`family` is that of the problem's kind, and `width` the number of features before scaling.

    encoding: of the training table, if it was one.
    fill: what stands in for each missing feature, under `problem.missing = "mean"`.
    classes: the label of each output, if the model classifies.
    widths: of an mlp's layers.
    network: of a PyTorch module, what `TorchLoss.network` gives, or that as a pickle. It stays a
        pickle until it is used, so that nothing else runs the user's code or imports torch.
    """

    family: str
    width: int
    scaling: Scaling
    encoding: Encoding | None = None
    fill: Vector | None = None
    classes: list[Any] | None = None
    widths: tuple[int, ...] = ()
    network: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"network": self.pickled_network()}

    def pickled_network(self) -> bytes | None:
        """None if there is no module, or it cannot be pickled, as TorchScript cannot."""
        if self.network is None or isinstance(self.network, bytes):
            return self.network
        try:
            return stored.dumps(self.network)
        except Exception:
            return None


def make_form(table: ProblemTable, kind: Kind, data: Dataset, scaling: Scaling, loss: Loss) -> Form:
    """`loss` is that of the training rows."""
    form = Form(kind.family, data.features.shape[1], scaling, data.encoding)
    if table.missing == "mean" and isinstance(data.features, np.ndarray):
        form.fill = data.features[: data.training_rows].mean(axis=0, dtype=np.float64)
    if kind.family == "logistic" or (
        kind.family in ("mlp", TORCH) and loss.labels.dtype.kind == "i"
    ):
        form.classes = labels.class_names(data, table.classes, table.positive)
    if isinstance(loss, Mlp):
        form.widths = loss.widths
    if kind.family == TORCH:
        torch_loss: Any = loss
        form.network = torch_loss.network()
    return form


def write_form(form: Form, folder: Path) -> None:
    """Write its files in a run folder."""
    arrays: dict[str, Any] = {"centre": form.scaling.centre, "spread": form.scaling.spread}
    arrays = {name: a for name, a in (arrays | {"fill": form.fill}).items() if a is not None}
    if arrays:
        np.savez(folder / _ARRAYS, **arrays)
    pickled = form.pickled_network()
    if pickled:
        (folder / _MODULE).write_bytes(pickled)
    written = {
        "family": form.family,
        "width": form.width,
        "intercept": form.scaling.intercept,
        "arrays": list(arrays),
        "encoding": form.encoding and asdict(form.encoding),
        "classes": form.classes,
        "widths": form.widths,
    }
    (folder / FORM).write_text(json.dumps(written, indent=2) + "\n", encoding="utf-8")


def read_form(folder: Path) -> Form:
    """Raise InputError if a file is missing or damaged."""
    file = folder / FORM
    try:
        written = json.loads(file.read_bytes())
        encoding = written["encoding"]
        if encoding:
            features = [Column(**column) for column in encoding["features"]]
            encoding = Encoding(**encoding | {"features": features})
        form = Form(written["family"], written["width"], Scaling(intercept=written["intercept"]))
        form.encoding, form.classes = encoding, written["classes"]
        form.widths = tuple(written["widths"])
        if written["arrays"]:
            file = folder / _ARRAYS
            with file.open("rb") as content, np.load(content) as archive:
                arrays = {name: archive[name] for name in written["arrays"]}
            form.fill = arrays.pop("fill", None)
            form.scaling = Scaling(**arrays, intercept=written["intercept"])
        if (folder / _MODULE).exists():
            form.network = (folder / _MODULE).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {error.filename or file}: {error.strerror}") from None
    except _MALFORMED:
        raise InputError(f"cannot read {file}: it is cut short or damaged") from None
    return form
