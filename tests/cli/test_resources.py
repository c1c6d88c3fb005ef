"""Files and memory, with programs whose truth is known."""

import sys
from pathlib import Path

import pytest
from pytest import approx

import harness
from harness import metrics, table
from test_probe import SOURCES, analysed, build, by, probe_file, record


def bytes_by_file(store, folder):
    return {Path(row["path"]).name: (row["read_bytes"], row["write_bytes"]) for row in table(store, "files")
            if Path(row["path"]).parent == folder}


def bytes_by_caller(store, column):
    sums = {}
    for row in table(store, "file_calls"):
        if row[column]:
            sums[row["caller"]] = sums.get(row["caller"], 0) + row[column]
    return sums


@pytest.mark.parametrize("flags, sampler", [
    ([], "timers"), (["-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"], "perf")])
def test_each_byte_counts_once_for_its_file_and_its_caller(home, here, flags, sampler):
    program = build(here, "files", "-fno-optimize-sibling-calls", *flags)
    record(home, here, "--sampler", sampler, "--", program)
    store = analysed(here)
    assert bytes_by_file(store, here) == {
        "posix <b>": (1400, 1450), "stream": (1_005_000, 1_000_000), "copy": (0, 5000), "aio": (0, 7000),
        "first": (0, 1), "second": (0, 30), "flushed at exit": (0, 4)}
    files = table(store, "files")
    assert not any(row["path"].startswith(("/proc", "/dev", "/memfd")) for row in files)
    posix = by("path", files)[str(here / "posix <b>")]
    assert (posix["reads"], posix["writes"], posix["calls"], posix["ranks"]) == (3, 4, 10, 1)

    written, read = bytes_by_caller(store, "write_bytes"), bytes_by_caller(store, "read_bytes")
    assert [written[name] for name in ("by_posix", "print_lines", "copy", "asynchronously", "pass_on")] == [
        1450, 1_000_000, 5000, 7000, 15]
    assert [read[name] for name in ("by_posix", "scan_lines", "copy")] == [1400, 1_000_000, 5000]
    figures = metrics(store)
    assert figures["io_write_bytes"] == sum(written.values()) == 1_013_485
    assert figures["io_read_bytes"] == sum(read.values()) == sum(row["read_bytes"] for row in files)
    assert figures["io_s"] == approx(sum(row["time_s"] for row in table(store, "file_calls")))
    assert 0 < figures["io_s"] < figures["elapsed_s"]
    report = store.with_suffix(".html").read_text()
    assert "posix &lt;b&gt;" in report and "posix <b>" not in report


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_a_librarys_own_wrapper_still_runs(home, here, style):
    (here / "own.c").write_text("int posix_fallocate(void) { return 42; }")
    (here / "main.c").write_text("int posix_fallocate(int); int main(void) { return posix_fallocate(-1); }")
    harness.run(["gcc", "-shared", f"-Wl,--hash-style={style}", "own.c", "-o", "own.so"], cwd=here)
    harness.run(["gcc", "main.c", here / "own.so", "-o", "main"], cwd=here)
    record(home, here, "--", "./main", status=42)


def test_calls_in_a_pause_do_not_count(home, here):
    (here / "main.c").write_text(r"""#include <mpi.h>
        #include <stdio.h>
        int main(void) {
          MPI_Init(NULL, NULL);
          FILE* file = fopen("data", "w");
          for (int is_on = 0; is_on < 2; ++is_on)
            MPI_Pcontrol(is_on), fputs(is_on ? "12" : "1234", file), fflush(file);
          for (volatile int step = 0; step < 50000000; ++step) {}
          MPI_Finalize();
        }""")
    harness.run(["mpicc", "main.c", "-o", "main"], cwd=here)
    record(home, here, "--", "./main", before=["mpirun", "-np", 1])
    assert bytes_by_file(analysed(here), here) == {"data": (0, 2)}


def test_very_many_files_keep_their_sum(home, here):
    record(home, here, "--", build(here, "files"), 12000)
    assert len(probe_file(here)["used_files"]) <= 501
    store = analysed(here)
    files = table(store, "files")
    assert (files[0]["path"], files[-1]["path"]) == (str(here / "heavy"), "[other files]")
    assert files[0]["write_bytes"] == 1_200_000 and metrics(store)["io_write_bytes"] == 1_320_000


def test_fortran_units(home, here):
    harness.run(["gfortran", "-g", SOURCES / "files.f90", "-o", "files"], cwd=here)
    record(home, here, "--", "./files")
    store = analysed(here)
    sizes = {name: (here / name).stat().st_size for name in ("field", "text")}
    assert {name: sums[1] for name, sums in bytes_by_file(store, here).items()} == approx(sizes, abs=16)
    assert bytes_by_caller(store, "write_bytes") == approx(
        {"write_field_": sizes["field"], "write_text_": sizes["text"]}, abs=16)


def test_hdf5_through_python(home, here):
    script = "import h5py; h5py.File('data', 'w')['x'] = [1.0] * 500000"
    record(home, here, "--", sys.executable, "-c", script)
    use = by("path", probe_file(here)["used_files"])[str(here / "data")]["use"]
    assert 4_000_000 < use["write_bytes"] < 4_010_000


def test_ranks_share_a_file_and_differ_in_memory(home, here):
    program = build(here, "shared_file", compiler="mpicc")
    record(home, here, "--", program, before=["mpirun", "-np", 2])
    store = analysed(here)
    shared = by("path", table(store, "files"))[str(here / "shared")]
    assert (shared["read_bytes"], shared["write_bytes"], shared["ranks"]) == (2_000_000, 2_000_000, 2)
    assert bytes_by_caller(store, "write_bytes")["save"] == 2_000_000
    first, second = table(store, "rank_resources")
    assert second["peak_rss_mb"] - first["peak_rss_mb"] == approx(40, abs=4)
    assert metrics(store)["peak_rss_mb"] == second["peak_rss_mb"]

    harness.headroom("analyze", here / "run", "-o", here / "two.h5", ranks=2)
    for name in ("files", "file_calls", "rank_resources", "memory"):
        assert table(here / "two.h5", name) == table(store, name)
    (here / "run" / "rank1.probe").unlink()
    assert [metrics(analysed(here))[name] for name in ("peak_rss_mb", "io_write_bytes")] == [None, None]


@pytest.mark.parametrize("options", [[], ["--no-probe"]])
def test_a_brief_peak_is_seen(home, here, options):
    peak_kb = int(record(home, here, *options, "--", build(here, "memory")).stdout.split()[0])
    store = analysed(here)
    figures = metrics(store)
    assert figures["peak_rss_mb"] == approx(peak_kb * 1.024e-3, abs=1.5)
    assert figures["io_write_bytes"] == (None if options else 0)
    course = [row["largest_mb"] for row in table(store, "memory")]
    assert len(course) <= 100 and max(course) == figures["peak_rss_mb"] and course[-1] < 5
    assert any(50 < step < 55 for step in course[:course.index(max(course))])


def test_children_add_what_they_do_not_share(home, here):
    record(home, here, "--", "sh", "-c", f"{build(here, 'memory')} fork; true")
    assert metrics(analysed(here))["peak_rss_mb"] == approx(112, abs=3)
