"""How far training error can be from true error, and what kind of number that is."""

import lazy_loader as _lazy_loader

# The names in __init__.pyi load on first use, so `genbound --help` does not wait for scikit-learn.
__getattr__, _, _names = _lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("torch", "__version__")]


def __dir__() -> list[str]:
    return list(__all__)
