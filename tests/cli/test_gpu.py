"""GPU profilers' files, alone and in the folder of a recording."""

import gzip
import shutil
import struct

import pytest
from pytest import approx

from gpu_files import (DEVICE_TO_HOST, HOST_TO_DEVICE, MS, nsys_csv, nsys_sqlite, rocprof_copies,
                       rocprof_kernels, write_csv)
from harness import analyze, corpus, diagnostics, headroom, metrics, table
from perf_data import Recording

# Kernels run from 200 to 500 and 600 to 700; copies add 100 to 200 and 700 to 750.
STENCIL = "void stencil<float, 3>(float*, int)"
KERNELS = [(200, 400, STENCIL), (300, 500, STENCIL), (600, 700, "reduce")]
COPIES = [(100, 250, HOST_TO_DEVICE, 300_000_000), (700, 750, DEVICE_TO_HOST, 8)]
COMMAND_LINE, CLOCK = 11, 29  # features of perf.data
BOOT_UNIX_NS = 1_700_000_000_000_000_000
START_UNIX_NS = BOOT_UNIX_NS + MS


def rocprof(folder, zero_ns=2**54 + 1):
    rocprof_kernels(folder / "77_kernel_trace.csv", KERNELS, zero_ns)
    rocprof_copies(folder / "77_memory_copy_trace.csv", COPIES, zero_ns)
    return folder


def recorded(program, folder):
    """A run of one second that starts at START_UNIX_NS."""
    recording = Recording(program).sample(900, "in_triad").end(1000)
    recording.features[COMMAND_LINE] = struct.pack("<II16s", 1, 16, b"-kmonotonic")
    recording.features[CLOCK] = struct.pack("<IIQQ", 1, 1, BOOT_UNIX_NS, 0)
    recording.write(folder / "rank0.data")
    return folder


def only(rows):
    assert len(rows) == 1
    return rows[0]


def gpu_busy_from(store):
    return min(row["begin_s"] for row in table(store, "timeline") if row["rank"] is None and row["work_pct"])


@pytest.mark.parametrize("write", [
    lambda folder: nsys_sqlite(folder / "report.sqlite", KERNELS, COPIES),
    lambda folder: nsys_csv(folder / "report.csv", KERNELS, COPIES),
    lambda folder: nsys_csv(folder / "report.csv", KERNELS, COPIES, ("μs", 1000.0), ("HtoD", "DtoH")),
    rocprof], ids=["sqlite", "csv", "older csv", "rocprof"])
def test_every_format_gives_the_same_times(write, tmp_path):
    store = analyze(tmp_path, write(tmp_path / "run"))
    assert metrics(store) == approx(
        {"gpu_busy_s": 0.55, "gpu_busy_pct": None, "gpu_kernel_s": 0.5, "gpu_copy_s": 0.2}
        | {name: None for name in metrics(store) if not name.startswith("gpu")})
    gpu = only(table(store, "gpus"))
    assert [gpu[key] for key in ("kernels", "copies", "span_s", "exposed_copy_s")] == approx(
        [3, 2, 0.65, 0.15])
    assert [list(row.values())[1:] for row in table(store, "gpu_kernels")] == [
        [STENCIL, 2, 0.4, 0.2, 0.2, 80], ["reduce", 1, 0.1, 0.1, 0.1, 20]]
    assert [(row["direction"], row["total_s"]) for row in table(store, "gpu_copies")] == [
        ("host to device", 0.15), ("device to host", 0.05)]
    assert sum((row["end_s"] - row["begin_s"]) * row["work_pct"] / 100
               for row in table(store, "timeline")) == approx(0.55, rel=1e-3)
    assert len(table(store, "intervals")) == 5
    assert "stencil&lt;float, 3&gt;" in (tmp_path / "results.html").read_text()


def test_what_the_input_lacks_is_absent(tmp_path):
    store = analyze(tmp_path, nsys_sqlite(tmp_path / "a.sqlite", copies=COPIES),
                    nsys_csv(tmp_path / "b.csv", copies=COPIES), rocprof(tmp_path / "c"),
                    rocprof_kernels(tmp_path / "d.csv", KERNELS))
    assert [row["bytes"] for row in table(store, "gpu_copies")] == [3e8, 8, 3e8, None, None, None]
    assert table(store, "gpu_copies")[0]["gb_per_s"] == 2
    assert [row["threads"] for row in table(store, "runs")] == [None] * 4
    assert metrics(store, "r0")["gpu_kernel_s"] == 0
    assert metrics(store, "r3")["gpu_copy_s"] is None
    assert table(store, "gpus")[3]["exposed_copy_s"] is None


def test_a_database_lines_up_with_the_recording(program, tmp_path):
    run = recorded(program, tmp_path / "run")
    nsys_sqlite(run / "gpu" / "report.sqlite", KERNELS, COPIES, start_unix_ns=START_UNIX_NS + 50 * MS)
    store = analyze(tmp_path, run)
    assert metrics(store)["gpu_busy_pct"] == approx(55)
    first = table(store, "intervals")[0]
    assert [first[key] for key in ("track", "rank", "tid", "name", "begin_s", "end_s")] == [
        "GPU 0", None, None, "host to device", 0.15, 0.3]
    assert gpu_busy_from(store) == approx(0.15, abs=0.002)
    assert not [code for code in diagnostics(store) if code.startswith("gpu")]
    assert only([row for row in table(store, "verdict") if row["kind"] == "gpu_copies"])["speedup"] == approx(
        1 / 0.85)
    (tmp_path / "again").mkdir()
    for again in ((run,), (store,)):
        other = analyze(tmp_path / "again", *again, ranks=2)
        assert [table(other, name) for name in ("gpus", "timeline")] == [
            table(store, name) for name in ("gpus", "timeline")]


def test_rocprof_lines_up_through_the_boot_time(program, tmp_path):
    run = recorded(program, tmp_path / "run")
    rocprof(run / "node1", zero_ns=MS)
    store = analyze(tmp_path, run)
    assert only(table(store, "gpus"))["track"] == "GPU 2"
    assert table(store, "intervals")[0]["begin_s"] == 0.1


@pytest.mark.parametrize("write, code, busy_pct", [
    (lambda run: nsys_csv(run / "report.csv", KERNELS), "gpu_own_clock", 40),
    (lambda run: nsys_sqlite(run / "a.sqlite", KERNELS, start_unix_ns=START_UNIX_NS + 9000 * MS),
     "gpu_other_launch", None),
    (lambda run: nsys_csv(run / "report.csv", [(200, 5000, "long")]), "gpu_other_launch", None),
    (rocprof, "gpu_other_launch", None)])
def test_a_clock_that_cannot_be_tied_is_not_guessed(write, code, busy_pct, program, tmp_path):
    run = recorded(program, tmp_path / "run")
    write(run)
    store = analyze(tmp_path, run)
    assert "cannot be tied" in diagnostics(store)[code]["message"]
    assert only(table(store, "gpus"))["track"].endswith("(own clock)")
    assert gpu_busy_from(store) == 0
    assert metrics(store)["gpu_busy_pct"] == approx(busy_pct)


def test_ranks_that_share_a_gpu_share_its_row(tmp_path):
    for rank, gpu in enumerate([0, 0, 1]):
        nsys_sqlite(tmp_path / "run" / f"rank{rank}.sqlite", [(0, 100, "k")], gpu=gpu,
                    start_unix_ns=START_UNIX_NS - rank * 60 * MS)
    store = analyze(tmp_path, tmp_path / "run")
    assert [(row["track"], row["busy_s"], row["kernels"]) for row in table(store, "gpus")] == [
        ("GPU 0 of rank0", 0.16, 2), ("GPU 1 of rank2", 0.1, 1)]
    assert [row["begin_s"] for row in table(store, "intervals")] == [0, 0.06, 0.12]


def test_a_session_counts_once_and_graphs_count(tmp_path):
    run = tmp_path / "run"
    nsys_sqlite(run / "report.sqlite", KERNELS, graphs=[(0, 50, 3)])
    nsys_csv(run / "report_cuda_gpu_trace.csv", KERNELS, unit=("ms", 1))
    nsys_csv(run / "renamed.csv", KERNELS)
    write_csv(run / "counters.csv", ["Kernel_Name", "Counter_Name", "Start_Timestamp"], [("k", "WAVES", 1)])
    store = analyze(tmp_path, run)
    assert only(table(store, "gpus"))["busy_s"] == 0.45
    assert [row["kernel"] for row in table(store, "gpu_kernels")] == [STENCIL, "reduce", "[CUDA graph 3]"]


def test_intervals_keep_the_longest(tmp_path):
    kernels = [(3 * index, 3 * index + (2 if index % 9 == 0 else 1), "k") for index in range(90_000)]
    store = analyze(tmp_path, nsys_sqlite(tmp_path / "many.sqlite", kernels))
    assert [row["end_s"] - row["begin_s"] for row in table(store, "intervals")] == approx([0.002] * 10_000)
    assert only(table(store, "gpu_kernels"))["total_s"] == 100


def test_a_table_saved_by_a_spreadsheet(tmp_path):
    path = tmp_path / "saved.csv"
    path.write_bytes("\ufeffMy kernels\r\n\r\nSTART (MS);DURATION (MS);GRDX;DEVICE;NAME\r\n"
                     "0,5;1,25;1;GPU (0);k\r\n;;;;\r\n".encode())
    assert metrics(analyze(tmp_path, path))["gpu_busy_s"] == 0.00125
    path.write_text("Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n"
                    "1,void k(),1.4955949675563E+13,14955949676563.0\n1,void\xa0k(),1,2\n")
    assert [row["total_s"] for row in table(analyze(tmp_path, path), "gpu_kernels")] == [1001e-9]


@pytest.mark.parametrize("row, message", [
    ("1,k,8.81933E+15,8.81933E+15", "line 2: start_timestamp is '8.81933E+15'; expected nanoseconds"),
    ("1,k,5000,51", "line 2: end_timestamp is '51', which is before its start"),
    (",k,1,2", "line 2: agent_id is ''")])
def test_bad_rows_are_named(row, message, tmp_path):
    path = tmp_path / "kernel_trace.csv"
    path.write_text(f"Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n{row}\n")
    assert message in headroom("analyze", path, "-o", tmp_path / "results.h5", status=2).stderr


def test_a_damaged_file_costs_only_the_gpu_totals(program, tmp_path):
    run = recorded(program, tmp_path / "run")
    whole = nsys_sqlite(run / "rank0.sqlite", KERNELS, start_unix_ns=START_UNIX_NS)
    (run / "rank1.sqlite").write_bytes(whole.read_bytes()[:5000])
    for rank in (0, 2):
        (run / f"rank{rank}.nsys-rep").write_text("Nsight's own format")
    store = analyze(tmp_path, run)
    assert "rank1.sqlite" in diagnostics(store)["gpu_unreadable"]["message"]
    assert diagnostics(store)["gpu_not_exported"]["count"] == 1
    assert (metrics(store)["cpu_s"], metrics(store)["gpu_busy_s"]) == (approx(0.9), None)
    assert only(table(store, "gpus"))["busy_s"] == 0.4


def test_real_files(tmp_path):
    folder = corpus("vtune")
    expected = {}
    for line in (folder / "expected.tsv").read_text().splitlines():
        if line.startswith("gpu/"):
            case, key, value, _ = line.split("\t")
            expected.setdefault(case, {})[key] = value
    assert expected
    for case, values in expected.items():
        path = folder / case
        if path.suffix == ".gz":
            with gzip.open(path) as packed, open(path := tmp_path / path.stem, "wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        store = analyze(tmp_path, path)
        gpu, kernels = only(table(store, "gpus")), table(store, "gpu_kernels")
        assert gpu["busy_s"] == approx(int(values["busy_ns"]) / 1e9, rel=1e-9)
        assert sum(row["count"] for row in table(store, "gpu_copies")) == int(values["copies"])
        if "kernels" in values:
            assert (gpu["kernels"], gpu["kernel_s"]) == approx((int(values["kernels"]),
                                                                int(values["kernel_ns"]) / 1e9))
            assert kernels[0]["kernel"].startswith(values["top_kernel_prefix"])
