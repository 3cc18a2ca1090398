"""Run genbound or its tests from a checkout, on a machine that has only Python and pip.

python3 run.py measure [options]    any genbound command
python3 run.py test [options]       the tests
python3 run.py setup EXTRA...       only install, with these extras
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras):
    """Install the checkout into .venv, unless this pyproject.toml is already installed there."""
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:16]
    stamps = [ENVIRONMENT / f"installed-{name}-{digest}" for name in ["genbound", *extras]]
    if all(stamp.exists() for stamp in stamps):
        return
    print("Installing into .venv; this takes a minute the first time.", file=sys.stderr)
    project = f".[{','.join(extras)}]" if extras else "."
    uv = os.environ.get("UV")  # that program, if it is to install in place of pip
    pip = [uv, "pip", "install", "--python", PYTHON] if uv else [PYTHON, "-m", "pip", "install"]
    command = [*pip, "--quiet", "--editable", project]
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit("pip could not install genbound; its message is above.")
    for stamp in stamps:
        stamp.touch()


def main(command="--help", *options):
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before anything checks it
        sys.exit("genbound needs Python 3.11 or later.")
    if command == "setup":
        return install(options)
    if command == "test":
        install(["test"])
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "2", *options], cwd=ROOT)
    install([])
    return subprocess.call([PYTHON, "-m", "genbound", command, *options])


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
