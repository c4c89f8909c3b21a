"""The model that a run trained: its form and an x, applied to new rows."""

import tomllib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from netemu.data.new_rows import encode
from netemu.errors import InputError
from netemu.objectives.mlp import Mlp
from netemu.problems.build import build_problem
from netemu.problems.form import FORM, Form, read_form
from netemu.problems.kinds import AGENT_FUNCTION, TORCH
from netemu.runfolder.record import RunRecord
from netemu.scenario import stored
from netemu.scenario.problem import ProblemTable
from netemu.vectors import Rows, Vector


def stored_form(run: RunRecord) -> Form:
    """The form in a run's folder. One of format 1 has none, so its problem is built again."""
    if run.folder is None:
        raise InputError("this result holds no model")
    if run.summary["format"] > 1 or (run.folder / FORM).exists():
        return read_form(run.folder)
    written = tomllib.loads(run.scenario)
    table = ProblemTable.model_validate(written["problem"]).relative_to(run.folder)
    form = build_problem(table, run.nodes, written["seed"]).form
    assert form is not None
    return form


def features(form: Form, rows: Any) -> Rows:
    """The rows as the objective would have been given them."""
    if form.family == AGENT_FUNCTION:
        raise InputError("this run's objective takes (x, agent), and reads no rows")
    return form.scaling.apply(encode(rows, form.encoding, form.width, form.fill))


@dataclass(frozen=True, eq=False)
class Trained:
    """A model of this form, with the parameters x."""

    form: Form
    x: Vector

    @classmethod
    def of(cls, run: RunRecord, form: Form, x: Vector | None) -> Self:
        """With no `x`, it is the mean over the living agents, as the run's metrics take it."""
        if x is None:
            living = run.x[np.isfinite(run.x).all(axis=1)]
            if not len(living):
                raise InputError("no agent of this run has a finite x")
            x = living.mean(axis=0)
        x = np.asarray(x, np.float64)
        if x.shape != run.x.shape[1:]:
            raise InputError(f"the model has {run.x.shape[1]:,} parameters; x has shape {x.shape}")
        return cls(form, x)

    def predict(self, rows: Any) -> Any:
        """A label for each row, or a number."""
        scores = self._scores(rows)
        if self.form.classes is None:
            return scores[:, 0]
        chosen = scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)
        return np.array(self.form.classes)[chosen.astype(int)]

    def probabilities(self, rows: Any) -> Vector:
        """For each row, that of each class."""
        scores = self._scores(rows)
        if self.form.classes is None:
            raise InputError("this model predicts numbers, and has no classes; use predict")
        if scores.shape[1] == 1:
            return np.asarray(expit(np.hstack([-scores, scores])))
        return np.asarray(softmax(scores, axis=1))

    def module(self) -> Any:
        """A new PyTorch module, in evaluation mode."""
        if self.form.family != TORCH:
            raise InputError(f"this run trained no PyTorch module, but a {self.form.family} model")
        network: Any = self.form.network
        if network is None:
            raise InputError("this run's module was not stored; only `netemu.run`'s result has it")
        try:
            from netemu.objectives.pytorch import module_of

            if isinstance(network, bytes):
                network = stored.loads(network)
            return module_of(network, self.x)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"this run's module failed to load: {cause}") from error

    def _scores(self, rows: Any) -> Vector:
        """A row of outputs for each row."""
        form = self.form
        if form.family not in ("logistic", "least-squares", "mlp", TORCH):
            raise InputError(
                "only logistic, least-squares, mlp and PyTorch models predict; for a function of "
                "your own, apply result.x to result.transform(rows)"
            )
        prepared = features(form, rows)
        if form.family == "mlp":
            network = Mlp(prepared.astype(np.float32), np.zeros(0), form.widths)
            return network.logits(self.x).astype(np.float64)
        if form.family == TORCH:
            module = self.module()
            from netemu.objectives.pytorch import outputs_of

            # A module may have more outputs than the data has classes.
            return outputs_of(module, prepared.astype(np.float32))[:, : len(form.classes or [0])]
        return np.asarray(prepared @ self.x)[:, None]
