"""Files as people save them give the clean file's table, or a message that names the cause."""

import gzip
import unicodedata

import numpy as np
import pandas as pd
import pytest

from genbound._cli.options import Reading
from genbound._tables import tables
from genbound._tables.datasets import load_dataset

CLEAN = "size,count,town,label\n1.5,1200,Zürich,a\n,7,Besançon,b\n-0.25,30,Málaga,a\n3.0,4,Köln,b\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def load(tmp_path, content, name="data.csv", target="label", **reading):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_dataset(path, target, Reading(**reading))


def assert_clean(dataset):
    np.testing.assert_array_equal(dataset.X.iloc[:, 0], [1.5, np.nan, -0.25, 3])
    assert dataset.X.iloc[:, 1].tolist() == [1200, 7, 30, 4]
    assert dataset.X.iloc[:, 2].tolist() == ["Zürich", "Besançon", "Málaga", "Köln"]
    assert (dataset.X.shape[1], dataset.y.tolist()) == (3, list("abab"))


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "points for thousands": EUROPEAN.replace("1200", "1.200"),
    "commas for thousands": CLEAN.replace("1200", '"1,200"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,,\n",
    "title": "Survey, 2024\n\n" + CLEAN,
    "padded title": "Survey;;;\nby;us;;\n;;;\n" + EUROPEAN,
    "header spelling": CLEAN.replace("town,label", " Town , LABEL "),
    "padded cells": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "NA": CLEAN.replace("\n,7", "\nNA,7"),
    "question mark": CLEAN.replace("\n,7", "\n?,7"),
    "units": CLEAN.replace(",Z", " g,Z")
    .replace(",B", " g,B")
    .replace(",M", " g,M")
    .replace(",K", "g,K"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "typeset minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_of_one_file(tmp_path, variant):
    assert_clean(load(tmp_path, VARIANTS[variant]))


def test_other_formats(tmp_path):
    assert_clean(load(tmp_path, gzip.compress(CLEAN.encode()), "data.csv.gz"))
    frame = pd.read_csv(tmp_path / "data.csv.gz")
    frame.astype({"town": "category"}).to_parquet(tmp_path / "data.parquet")
    frame.to_excel(tmp_path / "data.xlsx", index=False, startrow=2, startcol=1)
    assert_clean(load_dataset(tmp_path / "data.parquet", "label", Reading()))
    workbook = load_dataset(tmp_path / "data.xlsx", "label", Reading())
    assert_clean(workbook)
    assert workbook.X.index.tolist() == [4, 5, 6, 7]


def test_rows_keep_their_numbers_in_the_file(tmp_path):
    assert load(tmp_path, "Title\n\nx,label\n1,a\n\n2,b\n").X.index.tolist() == [4, 6]


def test_a_late_fraction_in_a_column_of_whole_numbers_stays(tmp_path):
    dataset = load(tmp_path, "x,label\n" + "1,a\n" * 44_998 + "2.5,b\n" + "1,a\n" * 5000)
    assert dataset.X.loc[45_000, "x"] == 2.5


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-01-02", "2024-01-13"),
        ("2/1/2024", "13/1/2024"),
        ("1/2/24", "1/13/24"),
        ("2 Jan 2024", "Jan 13, 2024"),
    ],
)
def test_dates_are_pointed_out_and_read_in_any_spelling(tmp_path, dates):
    dataset = load(tmp_path, 'day,label\n"{}",a\n"{}",b\n'.format(*dates))
    assert dataset.X["day"].tolist() == [19724, 19735]
    assert "dates" in dataset.notes[0]


def test_ids_and_labels_that_differ_in_case_are_pointed_out(tmp_path):
    content = "userId,x,label\n" + "".join(f"{i * i},{i % 3},{'Yy'[i % 2]}es\n" for i in range(10))
    notes = " ".join(load(tmp_path, content).notes)
    assert "'userId' looks like an ID" in notes
    assert "'Yes' and 'yes'" in notes
    assert list(load(tmp_path, content, drop=("userid",)).X) == ["x"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,label\n1,a\n2,b\n3o,a\n", "'x' is mostly numbers, but row 4 holds '3o'"),
        ("x;label\n1,500;a\n2,250;b\n", "--decimal"),
        ("x,label\n01/02/2024,a\n03/04/2024,b\n", "day or the month"),
        ("x,label\n1,a\n2,b,c\n3,a\n", "Row 3 has more cells"),
        ("x,label\n" + "1,a\n" * 300 + "2,b,c\n", "not regular"),
        ("x,label\n1 kg,a\n200 g,b\n", "mixes units: row 3"),
        ("x,label\n1,a\ninf,b\n", "infinity in row 3"),
        ("x,x,label\n1,2,a\n", "2 columns are named 'x'"),
        ("1,2,3\n4,5,6\n", "header"),
        ("", "empty"),
        ("x,label\n", "no rows"),
        (b"\x00\x01\x02\x81", "not text"),
    ],
)
def test_doubtful_files_get_a_message(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        load(tmp_path, content)


def test_flags_settle_doubts(tmp_path):
    content = "x;label\n1,500;a\n2,250;b\n"
    assert load(tmp_path, content, decimal="comma").X["x"].tolist() == [1.5, 2.25]
    assert load(tmp_path, content, decimal="point").X["x"].tolist() == [1500, 2250]
    assert load(tmp_path, "x,label\n007,a\n7,b\n", text=("x",)).X["x"].tolist() == ["007", "7"]


@pytest.mark.parametrize("name", ["data.xlsx", "data.parquet", "data.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    with pytest.raises(ValueError, match="is not a"):
        load(tmp_path, CLEAN, name)


def test_a_small_archive_cannot_unpack_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 bytes"):
        load(tmp_path, gzip.compress(b"x,label\n" + b"1,a\n" * 1000), "data.csv.gz")
