"""Record what the installed release writes: python record.py NEW_FOLDER. Never redo a folder."""

import json
import pickle
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import calls


def command(line, *more):
    arguments = [sys.executable, "-m", "genbound", *line.format("table.csv").split(), *more]
    return subprocess.run(arguments, cwd=folder, check=True, capture_output=True).stdout


def save(name, value):
    (folder / name).write_text(json.dumps(value) + "\n")


folder = Path(sys.argv[1])
for part in ("results", "commands", "stores"):
    (folder / part).mkdir(parents=True)
save("interface.json", calls.interface())
save("flags.json", calls.flags())
save("versions.json", {name: version(name) for name in ("scikit-learn", "pandas", "numpy")})
for name, call in calls.RESULTS.items():
    result = call()
    save(f"results/{name}.json", result.to_dict())
    (folder / f"results/{name}.pickle").write_bytes(pickle.dumps(result))
for name in [*calls.STORED, "network"]:
    save(f"stores/{name}.json", calls.stored_run(name, folder / "stores" / name).to_dict())
    (folder / "stores" / name / "store.lock").unlink(missing_ok=True)
calls.table().to_csv(folder / "table.csv", index=False)
for name, line in calls.COMMANDS.items():
    (folder / f"commands/{name}.json").write_bytes(command(line, "--json"))
command(calls.COMMANDS["certify"], "--save", "model.pickle")
command("certify {} --target a --model tube", "--save", "tube.pickle")
model = pickle.loads((folder / "model.pickle").read_bytes())
save("predictions.json", model.predict(calls.table().drop(columns="label")).tolist())
