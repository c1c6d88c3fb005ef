"""Files of released formats keep opening, whole. The fixtures are never written again."""

import math
import shutil
from pathlib import Path

import h5py
import pytest

from harness import analyze, headroom, metrics, printed_table, table

VERSION_1 = Path(__file__).parent / "fixtures" / "version-1"


def stored_rows(group):
    columns = {name: (column.asstr() if h5py.check_string_dtype(column.dtype) else column)[:].tolist()
               for name, column in group.items()}
    return [{name: None if value == "" or (isinstance(value, float) and not math.isfinite(value)) else value
             for name, value in zip(columns, values)} for values in zip(*columns.values())]


def test_a_store_of_version_1(tmp_path):
    store = VERSION_1 / "results.h5"
    with h5py.File(store) as file:
        assert len(file) > 30
        for name, group in file.items():
            assert table(store, name) == stored_rows(group), name
    again = analyze(tmp_path, store)
    assert table(again, "functions") == table(store, "functions")
    assert metrics(again, "r2")["speedup"] == pytest.approx(2.75)
    assert "Verdict" in again.with_suffix(".html").read_text()


def test_a_history_of_version_1(tmp_path):
    history = shutil.copytree(VERSION_1 / "history", tmp_path / "history")
    verdicts = printed_table("history", history, "--verdicts")
    assert [row["verdict"] for row in verdicts if row["series"] == verdicts[0]["series"]] == [
        *["unknown"] * 5, "pass", "suspect", "suspect", "regression"]


def test_a_newer_store_is_refused_by_its_version(tmp_path):
    store = shutil.copy(VERSION_1 / "results.h5", tmp_path)
    with h5py.File(store, "r+") as file:
        file.attrs["format_version"] = 99
    assert "format version 99" in headroom("show", store, status=2).stderr
