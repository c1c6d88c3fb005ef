"""Files of released formats keep opening, whole. The fixtures are never written again."""

import json
import math
import shutil
from pathlib import Path

import h5py
import pytest

from harness import analyze, diagnostics, headroom, metrics, printed_table, table

VERSION_1 = Path(__file__).parent / "fixtures" / "version-1"
VERSION_2 = VERSION_1.with_name("version-2")


def stored_rows(group):
    columns = {name: (column.asstr() if h5py.check_string_dtype(column.dtype) else column)[:].tolist()
               for name, column in group.items()}
    return [{name: None if value == "" or (isinstance(value, float) and not math.isfinite(value)) else value
             for name, value in zip(columns, values)} for values in zip(*columns.values())]


# Two ranks that perf sampled, and one that the timers did, of solver.c. Only the solver's binary is kept.
@pytest.mark.parametrize("sampler, ranks, samples, in_triad, elapsed_s, region_s, barrier_s, usleep_s", [
    ("perf", 2, 315, 311, 0.6098, 0.5384, 0.1587, 0.05571),
    ("timers", 1, 97, 95, 0.3961, 0.3698, 0.06032, 0.02053)])
def test_a_recording_of_version_1(tmp_path, sampler, ranks, samples, in_triad, elapsed_s, region_s, barrier_s,
                                  usleep_s):
    store = analyze(tmp_path, VERSION_1 / sampler)

    def first(name, *columns):
        return [table(store, name)[0][column] for column in columns]

    assert [code for code in diagnostics(store) if code.startswith(("damaged", "cut", "missing_ranks"))] == []
    assert first("runs", "ranks", "threads") == [ranks, 2 * ranks]
    assert metrics(store)["elapsed_s"] == pytest.approx(elapsed_s, rel=1e-3)
    # From the samples, their stacks and their registers, with the copy of the binary.
    assert sum(thread["samples"] for thread in table(store, "threads")) == samples
    assert first("functions", "function", "samples", "source") == ["triad", in_triad, "solver.c:12-14"]
    assert first("stacks", "callers")[0].startswith("relax <- _start._omp_fn.0")
    assert first("loops", "trips") == [pytest.approx(1000, rel=0.1)]
    # From the probe's file.
    assert first("regions", "timed_by", "instances") == ["probe", 4]
    seconds = first("regions", "elapsed_s") + first("barriers", "wait_s") + first("waits", "wait_s")
    assert seconds == pytest.approx([region_s, barrier_s, usleep_s], rel=1e-3)
    assert first("itt_frames", "domain", "frames") == ["steps", 4 * ranks]
    assert all(thread["waits"] > 0 for thread in table(store, "threads"))
    # From the side file, with its calibration.
    summary = {row["key"]: row["value"] for row in table(store, "summary")}
    kept = json.loads((VERSION_1 / sampler / "rank0.json").read_text())["summary"]
    assert summary.items() >= {**kept, "machine": "node1", "application": "./solver"}.items()
    assert first("roofs", "gigabytes_per_s")[0] > 0


# The same program, recorded by fixtures/record.sh.
@pytest.mark.parametrize("sampler, ranks, in_triad, triad_s, elapsed_s, region_s, sleep_s, peak_rss_mb", [
    ("perf", 2, 93, 0.3735, 0.5384, 0.4984, 0.01013, 2.544),
    ("timers", 1, 56, 0.1979, 0.2901, 0.2626, 0.008561, 2.654)])
def test_a_recording_of_version_2(tmp_path, sampler, ranks, in_triad, triad_s, elapsed_s, region_s, sleep_s,
                                  peak_rss_mb):
    store = analyze(tmp_path, VERSION_2 / sampler)
    run, triad, region = (table(store, name)[0] for name in ("runs", "functions", "regions"))
    figures = metrics(store)
    wall_s = {row["kind"]: row["seconds"] for row in table(store, "wall_time")}

    assert [code for code in diagnostics(store) if code.startswith(("damaged", "cut", "missing_ranks"))] == []
    assert (run["ranks"], run["threads"], region["instances"]) == (ranks, 2 * ranks, 4)
    assert (triad["function"], triad["samples"], triad["source"]) == ("triad", in_triad, "solver.c:12-14")
    assert table(store, "stacks")[0]["callers"].startswith("relax <- _start._omp_fn.0")
    assert table(store, "loops")[0]["trips"] == pytest.approx(1000, rel=0.15)
    assert [triad["self_s"], figures["elapsed_s"], region["elapsed_s"], figures["peak_rss_mb"]] == (
        pytest.approx([triad_s, elapsed_s, region_s, peak_rss_mb], rel=1e-3))
    assert wall_s["sleep"] == pytest.approx(sleep_s, rel=0.1)
    assert table(store, "roofs")[0]["gigabytes_per_s"] > 0


@pytest.mark.parametrize("given", [".", "perf", "perf/rank1.data"])
def test_a_newer_recording_is_refused_by_its_version(tmp_path, given):
    for side_file in shutil.copytree(VERSION_1 / "perf", tmp_path / "perf").glob("*.json"):
        side_file.write_text('{"layout": [{"format_version": 1}], "format_version": 99}')
    message = headroom("analyze", given, "-o", "a.h5", cwd=tmp_path, status=2).stderr
    assert "perf is a recording of format version 99" in message


def test_a_store_of_version_1(tmp_path):
    store = VERSION_1 / "results.h5"
    with h5py.File(store) as file:
        assert len(file) > 30
        for name, group in file.items():
            assert table(store, name) == stored_rows(group), name
    again = analyze(tmp_path, store)
    assert table(again, "functions") == table(store, "functions")
    assert metrics(again, "r2")["speedup"] == pytest.approx(2.75)
    beside_new = analyze(tmp_path / "new", store, VERSION_1 / "perf")
    assert {row["run"] for row in table(beside_new, "functions") if row["rank_max_s"] is not None} == {"r3"}
    assert "Verdict" in again.with_suffix(".html").read_text()


def test_a_history_of_version_1(tmp_path):
    history = shutil.copytree(VERSION_1 / "history", tmp_path / "history")
    verdicts = printed_table("history", history, "--verdicts")
    assert [row["verdict"] for row in verdicts if row["series"] == verdicts[0]["series"]] == [
        *["unknown"] * 5, "pass", "suspect", "suspect", "regression"]
    with h5py.File(history / "000009.h5") as file:
        for name, group in file.items():
            assert table(history / "000009.h5", name) == stored_rows(group), name


def test_a_newer_history_is_refused_by_its_version(tmp_path):
    history = shutil.copytree(VERSION_1 / "history", tmp_path / "history")
    with h5py.File(history / "000009.h5", "r+") as file:
        file["entry/history_version"][0] = 99
    message = headroom("check", VERSION_1 / "results.h5", "--history", history, status=2).stderr
    assert "000009.h5 has history format 99" in message and not (history / "000010.h5").exists()


def test_a_newer_store_is_refused_by_its_version(tmp_path):
    store = shutil.copy(VERSION_1 / "results.h5", tmp_path)
    with h5py.File(store, "r+") as file:
        file.attrs["format_version"] = 99
    assert "format version 99" in headroom("show", store, status=2).stderr
