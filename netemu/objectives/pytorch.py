"""A PyTorch module as a loss. Only runs that use one import this file, and torch with it."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from netemu.objectives.loss import Labels, Loss, Rows
from netemu.vectors import Vector


@dataclass(frozen=True, eq=False)
class TorchLoss(Loss):
    """Cross-entropy for integer labels, and ½ (output − y)² for real ones.

    x holds the module's trainable parameters, in order. The module itself is never changed.
    """

    module: Any

    difference = 1e-2

    @property
    def modules(self) -> tuple[str, ...]:
        return (*super().modules, "torch")

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        flat = torch.tensor(x, dtype=torch.float32, requires_grad=True)
        with torch.enable_grad():
            outputs = self._outputs(flat, features)
            if labels.dtype.kind == "f":
                loss = (outputs[:, 0] - torch.tensor(labels)).square().sum() / 2
            else:
                loss = torch.nn.functional.cross_entropy(
                    outputs, torch.tensor(labels), reduction="sum"
                )
        return loss.item(), torch.autograd.grad(loss, flat)[0].numpy().astype(np.float64)

    def accuracy(self, x: Vector) -> float | None:
        if self.labels.dtype.kind == "f":
            return None
        flat = torch.tensor(x, dtype=torch.float32)
        hits = sum(
            (self._outputs(flat, features).argmax(1).numpy() == labels).sum()
            for features, labels in self.blocks(1024)
        )
        return float(hits / len(self))

    def _outputs(self, flat: Any, features: Rows) -> Any:
        torch.set_num_threads(1)  # more threads would sum in another order
        trained = _trained(self.module)
        pieces = flat.split([p.numel() for p in trained.values()])
        values = {name: v.view_as(p) for (name, p), v in zip(trained.items(), pieces, strict=True)}
        outputs = torch.func.functional_call(self.module, values, _tensor(features))
        return outputs.reshape(features.shape[0], -1)


def settled(source: Any, sample: Rows, seed: int) -> tuple[Any, int]:
    """A copy of a module, or the module that a function builds, and its outputs a row.

    It is in evaluation mode, so that its gradient depends on nothing but x and the rows.
    """
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(seed)
        module = copy.deepcopy(source) if isinstance(source, torch.nn.Module) else source()
        if not isinstance(module, torch.nn.Module):
            raise TypeError("a function with no arguments must return a torch.nn.Module")
        module = module.cpu().float().eval()
        return module, module(_tensor(sample)).numel() // sample.shape[0]


def start(module: Any) -> Vector:
    flat = torch.cat([value.detach().reshape(-1) for value in _trained(module).values()])
    return np.array(flat.numpy(), np.float64)


def _trained(module: Any) -> dict[str, Any]:
    return {name: p for name, p in module.named_parameters() if p.requires_grad}


def _tensor(features: Rows) -> Any:
    return torch.tensor(features if isinstance(features, np.ndarray) else features.toarray())
