"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path

DRAFTS = ".*.part"


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside the file and then swap, so that a failure leaves the old one as it was."""
    target = Path(path).resolve()
    check_writable(target)
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a plain file. Give the name of a file to write.")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"There is no folder {path.parent} to write {path.name} in.")
    if not os.access(path.resolve().parent, os.W_OK):
        raise ValueError(f"The folder {path.parent} is not writable.")
