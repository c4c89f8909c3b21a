"""A user's PyTorch module, and the copies of it that train and that measure.

The module in a `Model` is never run. Each agent trains a copy of its own, so agents that share a
process share no running statistics, and each measurement makes a fresh copy, so it depends on
nothing but x and the rows. Every pass runs `isolated` from the user's own use of torch.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from netemu.objectives.loss import Rows
from netemu.vectors import Vector

Module = Any  # a torch.nn.Module
Tensor = Any

# A layer with state of some other kind (spectral norm, a moving average of the user's) can only
# be run until it forgets its start. At PyTorch's usual momentum of 0.1, 50 passes leave 0.5%.
_WARM_UP_PASSES = 50
_WARM_UP_ROWS = 32


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Run on one thread with seeded draws, and then put torch's global state back."""
    generator = torch.default_generator  # torch.manual_seed would reseed the GPUs too
    state, threads = generator.get_state(), torch.get_num_threads()
    generator.manual_seed(seed)
    torch.set_num_threads(1)  # more threads would sum in another order
    try:
        yield
    finally:
        generator.set_state(state)
        torch.set_num_threads(threads)


@dataclass(frozen=True, eq=False)
class Model:
    """A module in the modes that it trains in, and what trial passes showed about it.

    x holds the module's trainable parameters, flattened in order.
    """

    module: Module
    outputs: int  # a row
    random: bool  # training draws random numbers, as dropout does
    stateful: tuple[str, ...]  # the layers whose buffers training changes, as batch norm's are
    trains_on_one_row: bool

    @classmethod
    def of(cls, source: Any, sample: Rows, seed: int) -> Self:
        """From a module, or from a function that builds one. `sample` is a few rows of data."""
        rows = as_tensor(sample)
        with isolated(seed), torch.no_grad():
            module = _deep_copy(source, {}) if isinstance(source, torch.nn.Module) else source()
            if not isinstance(module, torch.nn.Module):
                raise TypeError("a function with no arguments must return a torch.nn.Module")
            module = module.cpu().float()
            frozen = _frozen_layers(module)
            module.eval()
            outputs = module(rows).numel() // len(rows)  # this also gives lazy layers their size
            if not trainable(module):
                raise ValueError(
                    "the module has no parameter with requires_grad, so nothing to train"
                )
            module.train()
            for layer in frozen:
                layer.training = False

            trial = _copy(module)
            before = torch.get_rng_state()
            trial(rows)
            random = not torch.equal(before, torch.get_rng_state())
            stateful = _layers_that_differ(module, trial)
            return cls(module, outputs, random, stateful, _accepts(trial, rows[:1]))

    def start(self) -> Vector:
        """The x that the module came with."""
        return flattened(trainable(self.module))

    def for_training(self) -> Module:
        """A copy for one agent to train."""
        return _copy(self.module)

    def for_measuring(self, x: Vector, rows: Rows) -> Module:
        """A copy in evaluation mode, with the parameters x and running statistics that fit them.

        The agents' statistics are not part of x, so they are computed again from `rows`. This is
        batch-norm recalibration, as done after stochastic weight averaging.
        """
        module = _copy(self.module)
        module.eval()
        load(module, x)
        if self.stateful and (rows.shape[0] > 1 or self.trains_on_one_row):
            layers = [layer for name, layer in module.named_modules() if name in self.stateful]
            with isolated(0), torch.no_grad():
                _recalibrate(module, layers, as_tensor(rows))
        return module


def trainable(module: Module) -> list[Tensor]:
    """The parameters that x holds."""
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def load(module: Module, x: Vector) -> None:
    """Set the module's trainable parameters to x."""
    parameters = trainable(module)
    pieces = torch.tensor(x, dtype=torch.float32).split([p.numel() for p in parameters])
    with torch.no_grad():
        for parameter, piece in zip(parameters, pieces, strict=True):
            parameter.copy_(piece.view_as(parameter))


def flattened(tensors: list[Tensor]) -> Vector:
    """Parameters or their gradients, as one fresh vector."""
    flat = torch.cat([tensor.detach().to_dense().reshape(-1) for tensor in tensors])
    return np.array(flat.numpy(), np.float64)


def as_tensor(rows: Rows) -> Tensor:
    """A dense copy, which a module may change in place."""
    return torch.tensor(rows if isinstance(rows, np.ndarray) else rows.toarray())


def _copy(module: Module) -> Module:
    """Frozen parameters never change and may be large, so the copies share them."""
    shared = {id(p): p for p in module.parameters() if not p.requires_grad}
    return _deep_copy(module, shared)


def _deep_copy(module: Module, shared: dict[int, Tensor]) -> Module:
    """TorchScript copies a parameter by `clone`, which loses whether it is to be trained."""
    # `nn.utils.weight_norm` keeps its last weight, which deepcopy refuses as a node of a graph.
    for layer in module.modules():
        for value in vars(layer).values():
            if isinstance(value, torch.Tensor) and not value.is_leaf:
                shared[id(value)] = value.detach().clone()
    with torch.no_grad():
        copied = copy.deepcopy(module, memo=shared)
    for original, parameter in zip(module.parameters(), copied.parameters(), strict=True):
        parameter.requires_grad = original.requires_grad
    return copied


def _frozen_layers(module: Module) -> list[Module]:
    """The layers left in evaluation mode on purpose: those inside a module that is training.

    A module that is in evaluation mode as a whole has only been loaded or tested.
    """
    if not module.training:
        return []
    return [layer for layer in module.modules() if not layer.training]


def _layers_that_differ(module: Module, trained: Module) -> tuple[str, ...]:
    """The names of the layers whose buffers are not the same in the two modules."""
    before = dict(module.named_buffers())
    changed = [
        name
        for name, buffer in trained.named_buffers()
        if name not in before or not torch.equal(buffer, before[name])
    ]
    return tuple(dict.fromkeys(name.rpartition(".")[0] for name in changed))


def _accepts(module: Module, rows: Tensor) -> bool:
    try:
        module(rows)
    except Exception:  # TorchScript wraps batch norm's ValueError in a class of its own
        return False
    return True


def _is_adjustable_norm(layer: Module) -> bool:
    """A batch or instance norm whose momentum can be set, as it cannot in TorchScript."""
    scripted = isinstance(layer, torch.jit.ScriptModule)
    return not scripted and getattr(layer, "track_running_stats", False)


def _recalibrate(module: Module, layers: list[Module], rows: Tensor) -> None:
    """Only `layers` are in training mode meanwhile, so dropout is off, as it is when measuring."""
    norms = [layer for layer in layers if _is_adjustable_norm(layer)]
    momenta = [norm.momentum for norm in norms]
    for layer in layers:
        layer.training = True
    for norm in norms:
        norm.momentum = 1.0  # the next pass replaces its statistics
    if len(norms) < len(layers):
        for _ in range(_WARM_UP_PASSES):
            module(rows[:_WARM_UP_ROWS].clone())
    module(rows)
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.momentum = momentum
    module.eval()
