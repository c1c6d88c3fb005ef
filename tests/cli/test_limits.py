"""Input past each limit of docs/limits.md is refused by name, under a cap on memory and time."""

import gzip
import json
import os
import resource
import sqlite3
import struct
from contextlib import closing

import pytest

import gpu_files
import ovni_files
import test_vtune
from harness import diagnostics, headroom, metrics, printed_table, table
from paraver_files import event_window, histogram, window, write_cfg, write_trace
from perf_data import MS, SOURCE, Program, Recording
from perf_layouts import ZSTD_FRAME, record, repeated_block, stored_block
from test_probe_file import write_run

MIB = 1 << 20
ANALYZE = ("analyze", "-o", "out.h5")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def capped(*arguments, status=2, memory_mib=512):
    """What the command says, within 10 s of CPU time."""
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory_mib * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    return headroom(*arguments, status=status, preexec_fn=cap).stderr


def saved(path, text):
    path.write_text(text)
    return path


def one_state(folder, objects="0:1:1(1:0)"):
    return write_trace(folder / "run.prv", 100, objects, ["1:0:1:1:1:0:100:1"])


@pytest.mark.parametrize("name, start, limit_mib, command", [
    ("study.toml", "", 1, ("submit", "-o", "out", "--dry-run")),
    ("times.csv", "", 64, ("scale",)),
    ("view.cfg", "", 64, ("view", "run.prv")),
    ("ear.csv", "NODENAME;DC_NODE_POWER_W;TIME_SEC\n", 1024, ANALYZE),
    ("gpu.csv", "Start (ns),Duration (ns),GrdX\n", 1024, ANALYZE)])
def test_a_file_that_is_too_large_is_not_read(tmp_path, name, start, limit_mib, command):
    os.truncate(saved(tmp_path / name, start), limit_mib * MIB + 1)
    assert f"may have {limit_mib * MIB} at most" in capped(*command, name)


@pytest.mark.parametrize("objects",
                         ["0:1:1(16777217:0)", "0:1:2(9000000:0,9000000:0)", "1(16777217):1:1(1:1)",
                          "0:1:99999999999(1:0)"])
def test_objects_in_a_header(tmp_path, objects):
    assert "16777216 threads and as many CPUs" in capped(*ANALYZE, one_state(tmp_path, objects))


def test_labels_repeated_in_a_pcf(tmp_path):
    saved(tmp_path / "run.pcf", "EVENT_TYPE\n0 1 a\n" + "".join(f"VALUES\n{n} a\n" for n in range(20_000)))
    assert "more than 5000000 labels" in capped(*ANALYZE, one_state(tmp_path), memory_mib=1024)


def derived(operand):
    return window(operation="add", identifiers=f"{operand} {operand}")


@pytest.mark.parametrize("windows, cause", [
    ([window(), *map(derived, range(1, 102))], "nested 100 deep at most"),
    ([derived(2), derived(1)], "in a cycle"),
    ([window()] * 10_001, "10000 windows and histograms at most")], ids=["depth", "cycle", "count"])
def test_windows(tmp_path, windows, cause):
    assert cause in capped("view", one_state(tmp_path), write_cfg(tmp_path / "view.cfg", *windows))


def test_windows_as_deep_as_allowed_are_each_computed_once(tmp_path):
    cfg = write_cfg(tmp_path / "view.cfg", window(), *map(derived, range(1, 101)))
    capped("view", one_state(tmp_path), cfg, "out.csv", status=0)
    assert float((tmp_path / "out.csv").read_text().split()[-1]) == 2.0**100


def plane_for_each_value(folder, threads, values, **keys):
    """Every thread gets a cell in each plane, from the events of the first thread alone."""
    trace = write_trace(folder / "run.prv", values + 1, f"0:1:1({threads}:0)",
                        [f"2:0:1:1:1:{time}:7:{time + 1}" for time in range(values)])
    views = [window({"thread": "Application ID"}), event_window(7, level="workload"),
             histogram(**{"3D_ControlWindow": 2}, **keys)]
    return "view", trace, write_cfg(folder / "view.cfg", *views), "out"


def test_histogram_cells(tmp_path):
    assert "more than 50000000 cells" in capped(*plane_for_each_value(tmp_path, 5001, 10_000))


def test_a_histogram_that_only_starts_densely_is_whole(tmp_path):
    """Its first rows have so many cells that the rest are counted ahead."""
    events = [f"2:0:1:1:1:{time}:7:{time + 1}" for time in range(1000)]
    trace = write_trace(tmp_path / "run.prv", 1000, "0:1:2(1100:0,30000:0)", events)
    views = [window(), event_window(7, level="task"),
             histogram(**{"3D_ControlWindow": 2, "3D_FixedValue": 9})]
    capped("view", "-p", trace, write_cfg(tmp_path / "view.cfg", *views), "out", status=0)
    assert "Total\t1100.00" in (tmp_path / "out").read_text()


@pytest.mark.parametrize("planes, delta, cause", [(1, 1e-16, "more than 1000000000000000 bins"),
                                                  (1, 1e-7, "limit of 1000000 columns"),
                                                  (1000, 2e-6, "or 2000000000 fields")])
def test_histogram_bins_columns_and_fields(tmp_path, planes, delta, cause):
    assert cause in capped(*plane_for_each_value(tmp_path, 1, planes, ComputeYScale=False, Delta=delta))


@pytest.mark.parametrize("text", ["a" + ".a" * 400_000 + " = 1", "[" + '"a".' * 200_000 + "a]",
                                  "a = " + "[" * 101 + "]" * 101], ids=["key", "table", "lists"])
def test_nesting_in_toml(tmp_path, text):
    path = saved(tmp_path / "deep.toml", "# it's deep\n" + text)
    report = saved(tmp_path / "hotspots.csv", test_vtune.HOTSPOTS)
    for command in (("submit", "-o", "out", "--dry-run"), (*ANALYZE, report, "--rules")):
        assert "line 2: lists, tables and dotted keys may be nested 100 deep" in capped(*command, path)


def test_brackets_and_dots_in_strings_and_comments_are_no_nesting(tmp_path):
    marks = "[{." * 200
    path = saved(tmp_path / "study.toml", f'''# {marks}
comments = """"{marks}\n""{marks}""""
command = ["echo", "", "\\"{marks}", '\\', '{marks}']
[[run]]
''')
    capped("submit", path, "-o", "out", "--dry-run", status=0)


def test_nesting_in_json(program, tmp_path):
    deep = '{"a":' + "[" * 7 * MIB + "]" * 7 * MIB + "}"
    assert "nested 100 deep" in capped("scale", saved(tmp_path / "times.jsonl", deep))
    ovni_files.write_trace(tmp_path / "ovni", ovni_files.two_workers())
    saved(next(tmp_path.rglob("stream.json")), deep)
    assert "nested 100 deep" in capped(*ANALYZE, "ovni")
    for name in ("rank0.probe", "rank0.json"):
        saved(write_run(program, tmp_path / "run") / name, deep)
        assert "nested 100 deep" in capped(*ANALYZE, "run", status=0)


def test_nesting_in_xml_needs_no_limit(tmp_path):
    path = saved(tmp_path / "app.vtuneproj", "<a>" * 140_000 + "</a>" * 140_000)
    assert "selects no workload" in capped("submit", path, "-o", "out", "--dry-run")


def test_nesting_in_lua(tmp_path):
    (tmp_path / "study/shared/run_0").mkdir(parents=True)
    saved(tmp_path / "study/shared/run_0/global_metrics.lua", "a = " + "{" * MIB)
    assert "nested less deeply" in capped(*ANALYZE, "study")


def test_links_that_lead_in_a_circle(tmp_path):
    trace = ovni_files.write_trace(tmp_path / "ovni", ovni_files.two_workers())
    for name in ("latest", "previous"):
        (trace / name).symlink_to(".")
    assert "nested 16 deep at most" in capped(*ANALYZE, trace)


def test_a_zstd_bomb_ends_the_recording(program, tmp_path):
    recording = Recording(program).sample(10, "in_setup")
    # As zstd packs the first, and each further, 16,384 empty records of an unknown kind.
    first, further = bytes.fromhex("940000305a0008005a000300efff2b090093156001"), bytes.fromhex(
        "4c0000085a0100fcff391002")
    recording.records += [record(81, ZSTD_FRAME + first)] + [record(81, further * 5000)] * 100
    capped(*ANALYZE, recording.write(tmp_path / "perf.data"), status=0)
    assert "more than 100 records for each byte" in diagnostics("out.h5")["damaged_recording"]["message"]
    assert metrics("out.h5")["cpu_s"] == 0.01


def test_records_of_processes(program, tmp_path):
    recording = Recording(program)
    name = stored_block(struct.pack("<IHH", 3, 0, 65535)) + repeated_block(1, 65527)
    recording.records += [record(81, ZSTD_FRAME)] + [record(81, name * 4000)] * 20
    assert "more than 512 MiB of records" in capped(*ANALYZE, recording.write(tmp_path / "perf.data"),
                                                    memory_mib=1024)


def test_mappings_of_data_do_not_count(program, tmp_path):
    recording = Recording(program).sample(10, "in_triad")
    mapping = stored_block(struct.pack("<IHH", 1, 2 | 1 << 13, 65535)) + repeated_block(1, 65527)
    recording.records += [record(81, ZSTD_FRAME)] + [record(81, mapping * 3000)] * 3
    capped(*ANALYZE, recording.write(tmp_path / "perf.data"), status=0)
    assert metrics("out.h5")["cpu_s"] == 0.01


def test_mappings_that_forks_inherit(program, tmp_path):
    recording = Recording(program)
    for page in range(1, 10_000):
        recording.map(page << 12, 0, "/lib", "", 1)
    for child in range(1000, 11_000):
        recording.record(7, 0, struct.pack("<IIIIQ", child, 100, child, 100, 2 * MS), 2)
    assert "more than 10000000 mappings" in capped(*ANALYZE, recording.write(tmp_path / "perf.data"),
                                                   memory_mib=1536)


def test_a_sampled_stack_keeps_its_innermost_frames(program, tmp_path):
    recording = Recording(program).sample(1, "in_triad", *["region_after_triad"] * 8000, "after_triad").end(5)
    capped(*ANALYZE, recording.write(tmp_path / "perf.data"), status=0)
    assert {row["function"] for row in table("out.h5", "functions")} == {"triad", "solve._omp_fn.0"}


def vtune_recursion(folder, depth):
    sites = [(2, number or None, number + 1, number + 1) for number in range(depth)]
    return test_vtune.result_folder(folder / "r000hs", {
        "dd_callsite(code_loc, parent, bottom_user_cs, type_cs)": sites,
        "dd_sample(callsite, event_type)": [(depth, 1)], test_vtune.CPU_DATA: test_vtune.seconds(1, [1])})


def test_stack_depth_in_vtune_results(tmp_path):
    capped(*ANALYZE, vtune_recursion(tmp_path / "allowed", 10_000), status=0)
    assert test_vtune.own_times("out.h5") == {"solve": 1}
    assert "10000 frames at most" in capped(*ANALYZE, vtune_recursion(tmp_path, 10_001))
    report = saved(tmp_path / "stacks.csv", "Function,Function Stack,CPU Time\nf,,2\n,g,2\n"
                   + ",g,0\n" * 10**5)
    assert "line 3: a call stack may have 10000 frames" in capped(*ANALYZE, report)


def test_a_database_with_an_endless_view(tmp_path):
    path = gpu_files.nsys_sqlite(tmp_path / "gpu.sqlite", [(1, 2, "axpy")])
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE VIEW CUPTI_ACTIVITY_KIND_MEMSET(start, end, deviceId) AS WITH RECURSIVE "
                         "up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT n, n + 1, 0 FROM up")
    assert "more work than the limit" in capped(*ANALYZE, path)


def test_short_rows_under_a_wide_header(tmp_path):
    header = "NODENAME;DC_NODE_POWER_W;TIME_SEC;" + ";".join(map(str, range(5000)))
    assert "4 cells for each byte" in capped(*ANALYZE,
                                             saved(tmp_path / "ear.csv", header + "\na;1;1" * 10**5))
    header = "resources,seconds," + ",".join(map(str, range(10**5)))
    capped("scale", saved(tmp_path / "times.csv", header + "\n1,1" * 10**5), status=0)


def test_extra_p_parameters(tmp_path):
    text = "PARAMETER " + " ".join(f"p{n}" for n in range(10_000)) + "\nPOINTS" + " 1" * 10_000
    path = saved(tmp_path / "times.txt", text + "\nREGION a\nDATA 1" * 10_000)
    assert "100 parameters at most" in capped("scale", path)


def test_a_list_of_cpus_that_repeats_itself(program, tmp_path):
    path = write_run(program, tmp_path / "run") / "rank0.json"
    saved(path, json.dumps({**json.loads(path.read_text()), "affinity": "0-65535," * 100_000 + "0"}))
    capped(*ANALYZE, "run", status=0)


def test_a_gzip_bomb(tmp_path):
    member = gzip.compress(b"1:0:1:1:1:0:100:1\n" * MIB)
    path = tmp_path / "run.prv.gz"
    path.write_bytes(gzip.compress(one_state(tmp_path).read_bytes()) + member * 100)
    said = capped("view", path, write_cfg(tmp_path / "view.cfg", event_window(7)))
    assert "inflates to more than 200 times its size" in said


def test_times_whose_sum_over_the_threads_would_overflow(tmp_path):
    trace = write_trace(tmp_path / "run.prv", 2**61, "0:1:1(3:0)", ["1:0:1:1:1:0:100:1"])
    assert "passes the limit of 2^62" in capped(*ANALYZE, trace)


@pytest.mark.parametrize("ranks", [1, 2])
def test_ovni_clocks_whose_sum_over_the_cpus_would_overflow(tmp_path, ranks):
    threads = ovni_files.two_workers()
    threads[0].events[-1] = ovni_files.event(2**62 - 1, "OHe")
    trace = ovni_files.write_trace(tmp_path / "ovni", threads)
    said = headroom(*ANALYZE, trace, ranks=ranks, status=2).stderr
    assert said.count("passes the limit of 2^62") == 1


def test_a_cpu_with_the_highest_index(tmp_path):
    thread = ovni_files.Thread(11, [ovni_files.start(0, 65535), ovni_files.event(1000, "OHe")])
    capped(*ANALYZE, ovni_files.write_trace(tmp_path / "ovni", [thread]), status=0)
    assert "unlisted_cpus" in diagnostics("out.h5")


def test_a_symbol_that_is_too_long_stays_mangled(tmp_path):
    symbol = "_Z1fI" + "P" * 200_000 + "iEvv"
    library = Program(tmp_path, source=SOURCE.replace("nest", symbol)).path
    assert symbol in {row["function"] for row in printed_table("loops", library)}
