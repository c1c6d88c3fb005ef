"""ROCm's databases, files that hold several processes, and GPU work in the Chrome trace."""

import json
import sqlite3
import struct
import sys
from contextlib import closing

import pytest
from pytest import approx

from gpu_files import MS, rocpd, rocprof_kernels, write_csv
from harness import analyze, diagnostics, headroom, metrics, table
from perf_data import Recording
from test_gpu import BOOT_UNIX_NS, CLOCK, COPIES, KERNELS, STENCIL, only, recorded

HOUR_NS = 3_600_000 * MS


def gpus(store, *columns):
    return [tuple(row[column] for column in ("track", *columns)) for row in table(store, "gpus")]


def gpu_codes(store):
    return [code for code in diagnostics(store) if code.startswith("gpu")]


def test_a_database_in_a_recording(program, tmp_path):
    run = recorded(program, tmp_path / "run")
    rocpd(run / "gpu" / "node1" / "77_results.db", KERNELS, COPIES, zero_ns=MS)
    store = analyze(tmp_path, run)
    assert [metrics(store)[f"gpu_{name}"] for name in ("busy_pct", "kernel_s", "copy_s")] == approx(
        [55, 0.5, 0.2])
    assert gpus(store, "model", "kernels", "copies") == [("GPU 2", "Test GPU", 3, 2)]
    assert [row["kernel"] for row in table(store, "gpu_kernels")] == [STENCIL, "reduce"]
    assert [(row["direction"], row["bytes"]) for row in table(store, "gpu_copies")] == [
        ("host to device", 3e8), ("device to host", 8)]
    assert table(store, "intervals")[0]["begin_s"] == 0.1 and not gpu_codes(store)
    (tmp_path / "two").mkdir()
    assert analyze(tmp_path / "two", run, ranks=2).read_bytes() == store.read_bytes()


def test_each_process_of_a_merged_database_is_on_its_nodes_clock(program, tmp_path):
    run = recorded(program, tmp_path / "run")
    older = Recording(program, pid=101).sample(900, "in_triad").end(1000)
    older.features |= {3: "node2", CLOCK: struct.pack("<IIQQ", 1, 1, BOOT_UNIX_NS, 0)}
    older.write(run / "rank1.data")
    for number, (host, gpu) in enumerate([("node1", 2), ("node1", 2), ("node1", 3), ("node2", 2)]):
        for name in ("merged.db", f"{number}_results.db"):
            rocpd(run / name, [(50 * number, 50 * number + 100, "k")], [], MS, host, gpu, f"a-{number}")
    rocpd(run / "merged.db", [(0, 10, "k")], zero_ns=HOUR_NS, host="node3", guid="b")
    store = analyze(tmp_path, run)
    assert gpus(store, "busy_s", "kernels", "copies") == [
        ("GPU 2 of 0_results", 0.15, 2, None), ("GPU 3 of 2_results", 0.1, 1, None),
        ("GPU 2 of 3_results", 0.1, 1, None), ("GPU 2 of merged #5 (own clock)", 0.01, 1, None)]
    assert "boot of node3" in diagnostics(store)["gpu_own_clock"]["message"]


@pytest.mark.parametrize("other_host, expected", [
    ("node1", [("GPU 2 of 1_results", 0.15), ("GPU 3 of 3_results", 0.1)]),
    ("node2", [("GPU 2 of 1_results (own clock)", 0.15), ("GPU 3 of 3_results (own clock)", 0.1)])])
def test_without_a_recording_the_ranks_of_a_node_line_up(other_host, expected, tmp_path):
    run = tmp_path / "run"
    rocpd(run / "1_results.db", [(50, 150, "k")], zero_ns=HOUR_NS, guid="1")
    rocpd(run / "2_results.db", [(0, 100, "k")], zero_ns=HOUR_NS, guid="2")
    rocpd(run / "3_results.db", [(20, 120, "k")], zero_ns=HOUR_NS, host=other_host, gpu=3, guid="3")
    rocprof_kernels(run / "out_kernel_trace.csv", [(50, 150, "k")], HOUR_NS)
    store = analyze(tmp_path, run)
    assert gpus(store, "busy_s") == expected and only(table(store, "runs"))["ranks"] == 3


def test_the_guids_of_a_converted_table_are_kept_apart(tmp_path):
    write_csv(tmp_path / "run" / "out_kernel_trace.csv",
              ["Guid", "Agent_Id", "Kernel_Name", "Start_Timestamp", "End_Timestamp"],
              [("a", "Agent 2", "k", 0, 100 * MS), ("b", "Agent 2", "k", HOUR_NS, HOUR_NS + 300 * MS)])
    write_csv(tmp_path / "run" / "out_memory_copy_trace.csv",
              ["Guid", "Direction", "Source_Agent_Id", "Destination_Agent_Id", "Start_Timestamp",
               "End_Timestamp"], [("a", "MEMORY_COPY_DEVICE_TO_HOST", "Agent 2", "Agent 0", 0, 200 * MS)])
    assert gpus(analyze(tmp_path, tmp_path / "run"), "span_s", "copies") == [
        ("GPU 2 of out #1 (own clock)", 0.2, 1), ("GPU 2 of out #2 (own clock)", 0.3, 0)]


def altered(statement):
    def alter(path):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(statement)
    return alter


@pytest.mark.parametrize("name, damage, message", [
    ("7_results.db", lambda path: path.write_bytes(b""), "no table rocpd_kernel_dispatch"),
    ("out_results.db", lambda path: path.write_bytes(bytes(9000)), "not a database"),
    ("merged.db", lambda path: path.write_bytes(path.read_bytes()[:5000]), "malformed"),
    ("merged.db", lambda path: path.with_name("merged.db-wal").write_text("more"), "unfinished"),
    ("merged.db", altered("UPDATE rocpd_kernel_dispatch_0000_7a SET end = 5"), "end '5'"),
    ("merged.db", altered("DELETE FROM rocpd_info_agent_0000_7a"), "agent 2"),
    ("merged.db", altered("ALTER TABLE rocpd_kernel_dispatch_0000_7a RENAME agent_id TO track"), "agent_id")])
def test_a_database_that_cannot_be_read_is_named(name, damage, message, program, tmp_path):
    run = recorded(program, tmp_path / "run")
    damage(rocpd(run / name, KERNELS, zero_ns=MS))
    altered("CREATE TABLE energies(step, joules)")(run / "solver_results.db")
    row = diagnostics(analyze(tmp_path, run))["gpu_unreadable"]
    assert name in row["message"] and message in row["message"] and row["count"] == 1


def test_a_recording_by_timers_lines_up(tmp_path):
    run = tmp_path / "run"
    now = "import time; print(time.monotonic_ns()); sum(range(10**7))"
    zero_ns = int(headroom("record", "--sampler=timers", "-o", run, "--", sys.executable, "-c", now).stdout)
    rocprof_kernels(run / "77_kernel_trace.csv", [(0, 20, "k")], zero_ns)
    store = analyze(tmp_path, run)
    assert only(table(store, "gpus"))["track"] == "GPU 2" and not gpu_codes(store)
    assert 0 < only(table(store, "intervals"))["begin_s"] < metrics(store)["elapsed_s"]


def test_overlapping_work_gets_further_tracks_in_the_chrome_trace(tmp_path):
    kernels = [(0, 50, "a"), (10, 20, "inside"), (15, 60, "across"), (50, 70, "next"), (55, 58, "last")]
    headroom("export", analyze(tmp_path, rocpd(tmp_path / "a.db", kernels)), "-o", tmp_path / "a.json")
    events = json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {event["name"]: tracks[event["tid"]] for event in events if event.get("args") == {}} == {
        "a": "GPU 2", "inside": "GPU 2 (2)", "across": "GPU 2 (3)", "next": "GPU 2", "last": "GPU 2 (2)"}
