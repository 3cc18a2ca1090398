"""What a release offered and stored still works. Each check runs in a fresh process."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from conftest import optional

import genbound as gb

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("release", [path.parent.name for path in RELEASED.glob("*/flags.json")])
@pytest.mark.parametrize(
    "check", ["interface", "fields", "files", "pickles", "stores", "network_store"]
)
def test_a_release_replays(release, check):
    if check in ("interface", "network_store"):
        optional("torch")
    then = json.loads((RELEASED / release / "versions.json").read_text())
    if check == "pickles" and any(
        version(name).split(".")[:2] != then[name].split(".")[:2]
        for name in ("scikit-learn", "pandas")
    ):
        pytest.skip("scikit-learn and pandas open only the pickles of their own version")
    command = [sys.executable, RELEASED / "replay.py", RELEASED / release, check]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_public_name_loads_from_where_it_is_listed():
    assert [name for name in gb.__all__ if not getattr(gb, name).__doc__] == []
