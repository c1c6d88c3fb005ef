"""One input of each kind that fuzzing, or saving a file in another way, has shown to need care."""

import re
import shutil
import struct

import h5py
import pytest

import ovni_files
import test_ear
import test_vtune
from harness import ROOT, analyze, diagnostics, headroom, metrics, printed_table, run, table
from paraver_files import write_trace
from perf_data import MS, Recording
from test_probe_file import write_run

PT_DYNAMIC, PT_NOTE = 2, 4


def refusal(folder, *arguments):
    return headroom("analyze", *arguments, "-o", folder / "out.h5", status=2).stderr


def patch(path, offset, data):
    content = bytearray(path.read_bytes())
    content[offset:offset + len(data)] = data
    path.write_bytes(content)


def library(folder, *options):
    run(["g++", "-O2", "-shared", "-fPIC", *options, ROOT / "tests/cli/loops/inlined.cc", "-o",
         folder / "lib.so"])
    return folder / "lib.so"


def section(path, name):
    """Its place in the table, and in the file."""
    found = re.search(rf"\[ *(\d+)\] {name} +\w+ +\w+ (\w+)", run(["readelf", "-SW", path]).stdout)
    return int(found[1]), int(found[2], 16)


def loop_sources(path):
    return [row["source"] for row in printed_table("loops", path)]


@pytest.mark.parametrize("name, options, offset, data, source", [
    (".debug_abbrev", ["-gdwarf-5"], 4, b"\x7f", "inlined.cc:6-10"),  # the form of an attribute
    (".debug_line", ["-gdwarf-5"], 32, b"\x7f", None),  # of a folder's name
    (".debug_info", ["-g", "-gz"], 8, struct.pack("<Q", 1 << 55), None)])  # the size once inflated
def test_damaged_debug_information_is_named_and_left_out(tmp_path, name, options, offset, data, source):
    """Without the tree of functions, the lines remain, and those of the inlined callee join the loop."""
    path = library(tmp_path, *options)
    assert loop_sources(path) == ["inlined.cc:9-10"]
    patch(path, section(path, name)[1] + offset, data)
    assert loop_sources(path) == [source]
    assert "[unreadable_debug_info]" in headroom("loops", path).stderr


@pytest.mark.parametrize("kind, offset, size", [(PT_DYNAMIC, 1 << 40, 160), (PT_DYNAMIC, 64, 1 << 40),
                                                (PT_NOTE, 2**64 - 2**40, 2**40 + 8)])
def test_a_segment_outside_its_file_is_left_unread(tmp_path, kind, offset, size):
    path = library(tmp_path, "-g", "-Wl,--build-id")
    content = path.read_bytes()
    header = next(at for at in range(64, 4096, 56) if struct.unpack_from("<I", content, at)[0] == kind)
    patch(path, header + 8, struct.pack("<4Q", offset, 0, 0, size))
    patch(path, section(path, ".note.gnu.build-id")[1] + 8, bytes(4))  # so that the segment is searched
    assert loop_sources(path) == ["inlined.cc:9-10"]


def test_a_sample_with_an_impossible_time_ends_the_recording(program, tmp_path):
    recording = Recording(program).sample(10, "in_setup").sample(1, "in_triad", time_ms=2**64 // MS)
    store = analyze(tmp_path, recording.end(20).write(tmp_path / "perf.data"))
    assert "time or period is out of range" in diagnostics(store)["damaged_recording"]["message"]
    assert metrics(store)["cpu_s"] == 0.01


@pytest.mark.parametrize("name, old, new", [("rank0.json", '"rank": 0', '"rank": 1e300'),
                                            ("rank0.probe", '"waits": 7', '"waits": -1e300'),
                                            ("rank0.probe", f"{560 * MS}", f"{2**64 - 1}")])
def test_a_number_out_of_range_in_a_side_file(program, tmp_path, name, old, new):
    path = write_run(program, tmp_path / "run") / name
    path.write_text(path.read_text().replace(old, new))
    store = analyze(tmp_path, tmp_path / "run")
    assert any(name in row["message"] and "out of range" in row["message"]
               for row in table(store, "diagnostics"))


def test_a_number_out_of_range_in_ovni_metadata(tmp_path):
    threads = ovni_files.two_workers()
    threads[0].metadata = {"rank": 1e19}
    assert "'rank' is out of range" in refusal(tmp_path, ovni_files.write_trace(tmp_path / "ovni", threads))


def test_vtune_ticks_whose_difference_passes_64_bits(tmp_path):
    tables = {**test_vtune.TIMER_SAMPLES,
              "global_elapsed_time_data(start_tsc, end_tsc)": [(-9 * 10**18, 10**18)]}
    store = analyze(tmp_path, test_vtune.result_folder(tmp_path / "r000hs", tables))
    assert metrics(store)["elapsed_s"] == pytest.approx(1e9)


def test_a_negative_cpu_usage_in_a_vtune_result(tmp_path):
    tables = {**test_vtune.TIMER_SAMPLES, "dd_cpu_usage(value)": [(1,), (-1,)]}
    assert "usage of -1 is out of" in refusal(tmp_path, test_vtune.result_folder(tmp_path / "r000hs", tables))


def test_an_ear_period_too_short_to_divide(tmp_path):
    job = test_ear.write_files(tmp_path / "job", loops=["NODENAME;DC_NODE_POWER_W;TIMESTAMP", "a;100;5e-324"])
    assert [row["node_w"] for row in table(analyze(tmp_path, job, timeout=30), "power")] == [100]


@pytest.fixture
def store(tmp_path):
    return analyze(tmp_path, test_vtune.export(tmp_path, test_vtune.HOTSPOTS))


def test_a_changed_byte_of_a_store_is_noticed(store, tmp_path):
    content = store.read_bytes()
    for offset in (content.index(struct.pack("<d", 1200.5)) + 6, content.index(b"GCOL") + 31,
                   len(content) - 1):
        patch(shutil.copy(store, tmp_path / "copy.h5"), offset, bytes([content[offset] ^ 0x40]))
        assert "checksum does not match" in headroom("show", tmp_path / "copy.h5", "functions",
                                                     status=2).stderr


def test_a_store_that_h5py_has_changed_still_opens(store):
    with h5py.File(store, "r+") as file:
        file["functions/self_s"][0] = 7
    assert table(store, "functions")[0]["self_s"] == 7


def test_a_store_whose_call_tree_was_edited_apart(study, tmp_path):
    store = analyze(tmp_path, study[0])
    with h5py.File(store, "r+") as file:
        file["top_down/depth"][0] = 9
    said = headroom("report", store, "-o", tmp_path / "a.html", status=2).stderr
    assert f"{store} has lost its checksum" in said and "internal error" not in said
    assert "its tables may contradict each other" in said and not (tmp_path / "a.html").exists()


@pytest.mark.parametrize("tasks", [1, 50_000])
def test_a_trace_whose_lines_end_in_cr_alone(tmp_path, tasks):
    path = write_trace(tmp_path / "run.prv", 9, f"0:1:{tasks}({','.join(['1:0'] * tasks)})",
                       ["1:0:1:1:1:0:9:1"])
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    assert "its lines end in CR alone" in refusal(tmp_path, path)


def test_no_break_spaces_in_a_table_are_blanks(tmp_path):
    text = "series,resources,seconds\xa0\nmy run,1,8\nmy\xa0run,2,\xa04\nmy run,4,2\n"
    (tmp_path / "times.csv").write_text(text, encoding="utf-8")
    model, = printed_table("scale", tmp_path / "times.csv")
    assert (model["series"], model["predicted_s"]) == ("my run", pytest.approx(1))


def test_a_row_of_totals_is_no_night(tmp_path):
    (tmp_path / "nights.csv").write_text("date,value\n2024-01-01,5\n2024-01-02,5\nTotal,10\n")
    assert "line 4: date is 'Total'" in headroom("history", tmp_path / "nights.csv", status=2).stderr
