"""The manual's code runs, and what it points to exists."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import genbound as gb

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md"])
def test_the_code_runs(name, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / name).read_text("utf-8"), re.S):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^genbound (.*)", code, re.M) if language == "sh" else ():
            line, _, file = line.partition(" > ")
            text = command.text(*shlex.split(line, comments=True))
            assert text or "--output" in line
            if file:
                Path(file).write_text(text, "utf-8")
    assert not names["certificate"].vacuous
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    text = page.read_text("utf-8")
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").glob("test_*.py"))
    assert [
        link for link in re.findall(r"\]\(([^)#]+)", text) if not (page.parent / link).exists()
    ] == []
    assert [name for name in re.findall(r"`(test_\w+)`", text) if f"def {name}(" not in tests] == []


def test_the_reference_names_everything_public():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    public = [*gb.__all__, *gb.bounds.__all__, *gb.geometry.__all__]
    assert [name for name in public if not re.search(rf"[`.]{name}\b", text)] == []
