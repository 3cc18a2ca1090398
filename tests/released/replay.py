"""Hold today's genbound to one recorded release: python replay.py FOLDER CHECK."""

import contextlib
import io
import json
import math
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import calls
import pandas as pd

import genbound as gb
from genbound._cli.app import main


def recorded(name):
    return json.loads((folder / name).read_text())


def assert_holds(old, new, where, compare):
    """Every recorded key is still there, and `compare` accepts each value."""
    if isinstance(old, dict):
        for key in old:
            assert key in new, f"{where} lost {key}"
            assert_holds(old[key], new[key], f"{where}.{key}", compare)
    elif isinstance(old, list) and compare is equal:
        for place, pair in enumerate(zip(old, new, strict=True)):
            assert_holds(*pair, f"{where}.{place}", compare)
    elif isinstance(old, list):
        if old and new:
            assert_holds(old[0], new[0], where, compare)
    else:
        assert compare(old, new), f"{where} was {old!r}, and is {new!r}"


def equal(old, new):
    return old == new or (isinstance(old, float) and math.isclose(old, new, rel_tol=1e-6))


def same_type(old, new):
    return None in (old, new) or type(old) is type(new) or {type(old), type(new)} == {int, float}


def interface():
    now = calls.interface()
    for name, old in recorded("interface.json").items():
        new = {argument: (kind, default) for argument, kind, default in now[name]}
        for argument, kind, default in old:
            assert new[argument][0] == kind, (name, argument)
            assert default in (None, new.pop(argument)[1]), (name, argument)
        assert all(default is not None for _, default in new.values()), name
        ordered = [argument for argument, kind, _ in old if kind.startswith("POSITIONAL")]
        assert ordered == [argument for argument, *_ in now[name]][: len(ordered)], name
    flags = calls.flags()
    for command, old in recorded("flags.json").items():
        assert set(old) <= set(flags[command]), command


def fields():
    for name, call in calls.RESULTS.items():
        assert_holds(recorded(f"results/{name}.json"), call().to_dict(), name, same_type)
    for name, line in calls.COMMANDS.items():
        out = printed(*(part.format(folder / "table.csv") for part in line.split()), "--json")
        assert_holds(recorded(f"commands/{name}.json"), json.loads(out), name, same_type)


def files():
    for path in sorted(folder.glob("*/*.json")):
        old, result = json.loads(path.read_text()), gb.load(path)
        if path.stem == "bound":
            assert (result.value, result.is_bound) == (old["value"], True)
        else:
            assert_holds(old, result.to_dict(), path.name, equal)
            assert str(result)
        if isinstance(result, gb.Certificate):
            assert gb.verify(path).passed, path.name
            assert gb.verify({**old, "risk_bound": old["risk_bound"] / 2}).passed == old[
                "inequality"
            ].startswith(("SGD restart", "SGD cover")), path.name


def pickles():
    for name in calls.RESULTS:
        result = pickle.loads((folder / f"results/{name}.pickle").read_bytes())
        assert_holds(recorded(f"results/{name}.json"), result.to_dict(), name, equal)
        assert (
            result.to_dict()["infinite"]
            == gb.load(folder / f"results/{name}.json").to_dict()["infinite"]
        )
        assert str(result)
        if isinstance(result, gb.Certificate):
            y = {"tube": calls.NUMBERS, "box": None, "one-class": 0 * calls.CLASSES}.get(
                name.partition("-")[2], calls.CLASSES
            )
            checks = {check.name: check.passed for check in gb.verify(result, calls.X, y).checks}
            assert (checks["data"], checks["recount"]) == (True, True), (name, checks)
        if name in ("measurement", "certificate-sgd", "dimension", "study"):
            assert "<img" in result._repr_html_()
    model = pickle.loads((folder / "model.pickle").read_bytes())
    assert model.predict(calls.table().drop(columns="label")).tolist() == recorded(
        "predictions.json"
    )
    table, saved = str(folder / "table.csv"), str(folder / "model.pickle")
    predicted = pd.read_csv(io.StringIO(printed("predict", saved, table)))
    assert predicted["prediction"].tolist() == recorded("predictions.json")
    assert '"upper"' in printed("predict", str(folder / "tube.pickle"), table)
    assert "same counts" in printed(
        "verify", str(folder / "commands/certify.json"), table, "--model-file", saved
    )


def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        main(arguments)
    return out.getvalue()


def stores(names=tuple(calls.STORED)):
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            store = shutil.copytree(folder / "stores" / name, Path(scratch) / name)
            old, new = recorded(f"stores/{name}.json"), calls.stored_run(name, store).to_dict()
        for key in ("n", "n_fits", "train_loss", "test_loss"):
            assert math.isclose(old[key], new[key], rel_tol=1e-5), (name, key)


def network_store():
    stores(["network"])


folder = Path(sys.argv[1])
globals()[sys.argv[2]]()
