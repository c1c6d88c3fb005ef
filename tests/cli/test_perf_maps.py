"""Generated code gets its names from perf maps."""

import os
import platform
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from harness import analyze, diagnostics, table
from perf_data import PROGRAM_BASE, Recording

CODE = 0x900_0000  # from the program's base


def write_process(program, path, pid, at=CODE, host="node1"):
    """100 samples at each of three generated addresses, and 50 in `triad`, which the first of them calls."""
    recording = Recording(program, pid=pid)
    recording.features[3] = host
    recording.map(PROGRAM_BASE + at, 0, "//anon", "", 1)
    program.places.update(first=at + 0x10, second=at + 0x110, third=at + 0x210)
    for place in ("first", "second", "third"):
        recording.sample(100, place, "after_nest")
    return recording.sample(50, "in_triad", "first", "after_nest").end(350).write(path)


def write_map(path, *lines, at=CODE):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(b"%x %x %s\n" % (PROGRAM_BASE + at + begin, size, name)
                              for begin, size, name in lines))
    return path


def generated(store):
    return {row["function"]: row for row in table(store, "functions") if row["module"] == "[generated code]"}


def test_ranks_share_functions_with_callers_and_callees(program, tmp_path):
    for rank, at in enumerate((CODE, 2 * CODE)):
        write_process(program, tmp_path / f"run/rank{rank}.data", 100 + rank, at)
        write_map(tmp_path / f"run/binaries/perf-node1-{100 + rank}.map",
                  (0, 0x100, b"py::step:/my code/a.py"), at=at)
    store = analyze(tmp_path, tmp_path / "run", ranks=2)
    [row] = generated(store).values()
    assert (row["function"], row["category"]) == ("py::step:/my code/a.py", "libraries")
    assert (row["self_s"], row["total_s"], row["rank_min_s"]) == approx((0.2, 0.3, 0.1))
    assert ("triad", "py::step:/my code/a.py <- main") in {
        (row["function"], row["callers"]) for row in table(store, "stacks")}


def test_later_lines_win_and_names_are_only_text(program, tmp_path):
    path = write_map(tmp_path / "binaries/perf-node1-100.map", (0x100, 0x20, b"replaced"),
                     (0, 0x300, b"outer"), (0x108, 0x10, b"<script>\x1b\xe9"), (0x210, 0, b"empty"))
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n") + b"ffffffffffffffff 2 wraps\n7f00")
    store = analyze(tmp_path, write_process(program, tmp_path / "perf.data", 100))
    assert {name: row["samples"] for name, row in generated(store).items()} == {
        "outer": 200, "<script> \ufffd": 100}
    assert "perf-node1-100.map:5:" in diagnostics(store)["damaged_perf_map"]["message"]
    assert "<script> " not in store.with_suffix(".html").read_text()


@pytest.fixture
def unused_pid():
    """Above those of all processes. Its map in /tmp is the test's own."""
    with tempfile.NamedTemporaryFile() as unique:
        pid = (1 << 30) + os.fstat(unique.fileno()).st_ino % (1 << 29)
        yield pid
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("flaw, reason", [(None, None), ("host", None), ("age", "not last written during"),
                                          ("link", "no plain file")])
def test_the_map_in_tmp_is_used_only_if_it_can_be_trusted(program, tmp_path, unused_pid, flaw, reason):
    data = write_process(program, tmp_path / "perf.data", unused_pid,
                         host="elsewhere" if flaw == "host" else platform.node())
    path = Path(f"/tmp/perf-{unused_pid}.map")
    if flaw == "link":
        path.symlink_to(tmp_path / "map")
    write_map(path, (0, 0x300, b"kernel"))
    written_s = data.stat().st_mtime - (3600 if flaw == "age" else 0)
    os.utime(path, (written_s, written_s))
    store = analyze(tmp_path, data)
    assert list(generated(store)) == ([] if flaw else ["kernel"])
    assert reason is None or reason in diagnostics(store)["unused_perf_map"]["message"]
