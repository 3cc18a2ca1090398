"""Training the networks of many masks in one pass, with their weights stacked."""

import copy
import itertools
from typing import Any

import numpy as np
import torch
from torch.func import functional_call, vmap

from genbound._families.family import Family, require
from genbound._networks.training import as_inputs, reproducibly
from genbound._retraining.rows import take
from genbound._types import Array, Rows

# Each weight's update uses its own gradient alone, so stacked networks do not mix.
_ELEMENTWISE = (
    "SGD",
    "Adam",
    "AdamW",
    "Adamax",
    "NAdam",
    "RAdam",
    "RMSprop",
    "Adagrad",
    "Adadelta",
)
_CPU_BYTES_EACH = 2**24  # 64 of these fill a gigabyte
_TRIAL_STEPS = 3


class Vectorised(Family):
    name = "vectorised networks"

    def __init__(self, estimator: Any, X: Rows, y: Rows, loss: Any) -> None:
        super().__init__(estimator, X, y, loss)
        require(estimator.train is None, "it has a training loop of its own")
        require(isinstance(estimator.random_state, int | np.integer), "its seed is not a number")
        self._seed = estimator._seed()
        module = estimator._initial_module(self._seed)
        kind = type(estimator._optimizer(module.parameters()))
        known = [getattr(torch.optim, name) for name in _ELEMENTWISE]
        require(kind in known, f"{kind.__name__} may mix the gradients of stacked networks")
        self._classes, targets = estimator._encoded(module, X, y)
        self._models_at_once = self._room(module)
        require(self._models_at_once > 1, "two of its networks do not fit in memory at once")
        self._try_out(module, as_inputs(X, module), targets)

    def _room(self, module: torch.nn.Module) -> int:
        """From the device's whole memory, not what is free, so that every run batches alike."""
        weight, kept = next(module.parameters()), []

        def keep(tensor: torch.Tensor) -> torch.Tensor:
            kept.append(tensor.nbytes)
            return tensor

        rows = np.arange(min(max(self.estimator.batch_size, 2), 2 * self.n))
        with (
            reproducibly(0, weight.device),
            torch.autograd.graph.saved_tensors_hooks(keep, lambda t: t),
        ):
            copy.deepcopy(module)(as_inputs(take(self.X, rows), module))
        each = 3 * sum(kept) + 8 * sum(parameter.nbytes for parameter in module.parameters())
        if weight.device.type == "cuda":
            return int(
                min(torch.cuda.get_device_properties(weight.device).total_memory // (3 * each), 256)
            )
        require(each <= _CPU_BYTES_EACH, "on a CPU, a network this large trains faster by itself")
        return 64

    def _try_out(
        self, module: torch.nn.Module, inputs: torch.Tensor, targets: torch.Tensor
    ) -> None:
        """A few steps both ways, whose losses show any difference in gradients or dropout."""
        masks = np.arange(2 * self.n).reshape(2, -1) % 3 == 0
        try:
            stacked = self._descend(copy.deepcopy(module), inputs, targets, masks, _TRIAL_STEPS)[1]
        except (RuntimeError, TypeError, ValueError) as error:
            raise NotImplementedError(
                f"it cannot be vectorised: {str(error).splitlines()[0]}"
            ) from None
        rows = torch.tensor(np.arange(self.n) + self.n * masks[1], device=inputs.device)
        optimizer = self.estimator._optimizer(module.parameters())
        with reproducibly(self._seed, inputs.device):
            for batch, losses in zip(
                self.estimator._batches(self.n, self._seed), stacked, strict=False
            ):
                optimizer.zero_grad()
                alone = self.estimator._loss(module(inputs[rows[batch]]), targets[rows[batch]])
                require(
                    torch.allclose(alone, losses[1], 1e-3, 1e-6),
                    "vectorised training gives other losses",
                )
                alone.backward()
                optimizer.step()

    def _descend(
        self,
        module: torch.nn.Module,
        inputs: torch.Tensor,
        targets: torch.Tensor,
        masks: Array,
        steps: int | None,
    ) -> tuple[dict[str, torch.Tensor], list[torch.Tensor]]:
        """Every mask's weights and buffers; and, in a trial, each step's losses."""
        state = {
            name: tensor.detach()
            .expand(len(masks), *tensor.shape)
            .clone()
            .requires_grad_(tensor.requires_grad)
            for name, tensor in [*module.named_parameters(), *module.named_buffers()]
        }
        optimizer = self.estimator._optimizer(
            [state[name] for name, _ in module.named_parameters()]
        )
        rows = torch.tensor(np.arange(self.n) + self.n * masks, device=inputs.device)

        def loss(own: dict[str, torch.Tensor], x: torch.Tensor, y: torch.Tensor) -> Any:
            return self.estimator._loss(functional_call(module, own, (x,)), y)

        losses_of, history = vmap(loss, randomness="same"), []
        with reproducibly(self._seed, inputs.device):
            for batch in itertools.islice(self.estimator._batches(self.n, self._seed), steps):
                picked = rows[:, batch]
                x = inputs.index_select(0, picked.ravel()).view(*picked.shape, *inputs.shape[1:])
                optimizer.zero_grad()
                losses = losses_of(state, x, targets[picked])
                losses.sum().backward()
                optimizer.step()
                if steps:
                    history.append(losses.detach())
        return state, history

    def _models(self, masks: Array) -> list[Any]:
        module = self.estimator._initial_module(self._seed)
        targets = self.estimator._encoded(module, self.X, self.y)[1]
        state = self._descend(module, as_inputs(self.X, module), targets, masks, None)[0]
        state, module = (
            {name: tensor.detach().cpu() for name, tensor in state.items()},
            module.cpu(),
        )
        models: list[Any] = []
        for number, mask in enumerate(masks):
            if self._classes is not None and not self._numbers_labels_alike(mask):
                models.append(None)
                continue
            own = copy.deepcopy(module)
            for name, tensor in [*own.named_parameters(), *own.named_buffers()]:
                tensor.detach().copy_(state[name][number])
            models.append(copy.copy(self.estimator)._trained_as(own, self._classes))
        return models

    def _numbers_labels_alike(self, mask: Array) -> bool:
        """A training set that lacks a class may give the others different outputs."""
        labels = np.ravel(self.y)[np.arange(self.n) + self.n * mask]
        return np.array_equal(self.estimator._classes(labels, len(self._classes)), self._classes)
