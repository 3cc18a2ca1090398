"""Optional dependencies."""

import importlib.util


def require_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ImportError(
            f"This needs {module}, which is not installed. In genbound's checkout, run: "
            f'pip install ".[{extra}]" (the extra genbound[{extra}])'
        )
