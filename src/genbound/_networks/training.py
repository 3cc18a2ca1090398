"""What one network's training and many networks' training share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch.utils.data import Dataset, default_collate

from genbound._types import Rows

# torch's generator is global, so threads of one worker take turns.
_TURN = threading.RLock()
# Its first use sets torch's thread count, which must not undo a limit that is set later.
torch.get_num_threads()


def checked_device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"device={name!r} needs a GPU, and PyTorch finds none. Use device='cpu'.")
    return device


@contextmanager
def reproducibly(seed: int, device: torch.device) -> Iterator[None]:
    """Draw from this seed alone, and leave the user's generator as it was."""
    gpus = [device] if device.type == "cuda" else []
    exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
    with _TURN, torch.random.fork_rng(gpus), exact:
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":
            torch.manual_seed(seed)
        yield


def batches(
    n: int, size: int, epochs: int, seed: int, device: torch.device
) -> Iterator[torch.Tensor]:
    """Positions in the training set. They depend on n and the seed, so all masks share them."""
    generator = torch.Generator().manual_seed(seed)
    # Batch normalisation refuses a single row, so a last row joins the batch before it.
    cuts = list(range(size, n - (size > 1), size))
    for _ in range(epochs):
        yield from torch.randperm(n, generator=generator).to(device).tensor_split(cuts)


def as_inputs(X: Rows, module: torch.nn.Module) -> torch.Tensor:
    """The rows as one tensor, on the module's device and in its precision."""
    if isinstance(X, Dataset):
        items = (X[row] for row in range(len(X)))  # type: ignore[arg-type]
        X = default_collate([item[0] if isinstance(item, tuple | list) else item for item in items])
    elif not isinstance(X, torch.Tensor):
        array = np.ascontiguousarray(X.toarray() if scipy.sparse.issparse(X) else X)
        X = torch.tensor(array.astype(float) if array.dtype == object else array)
    weight = next(module.parameters())
    # Whole numbers stay whole only where a layer looks them up.
    looks_up = any(
        isinstance(m, torch.nn.Embedding | torch.nn.EmbeddingBag) for m in module.modules()
    )
    dtype = X.dtype if looks_up and not X.is_floating_point() else weight.dtype
    inputs: torch.Tensor = X.detach().to(weight.device, dtype)
    return inputs


def default_loss(outputs: torch.Tensor, targets: torch.Tensor) -> Any:
    if targets.is_floating_point():
        return (outputs.reshape(targets.shape) - targets).square().mean()
    if outputs.ndim == 1 or outputs.shape[1] == 1:
        return torch.nn.functional.softplus((1 - 2 * targets) * outputs.reshape(-1)).mean()
    return torch.nn.functional.cross_entropy(outputs, targets)
