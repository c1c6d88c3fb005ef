"""VTune's result folders and reports, made here."""

import sqlite3
import struct

import pytest
from harness import analyze, diagnostics, headroom, metrics, table

SECOND = 10**10
START = 5 * 10**18
# Row id, name, module, type, subtype and caller. VTune charges memcpy's helper to memcpy.
FUNCTIONS = [(1, "main", 1, 1, None, None), (2, "solve", 1, 1, None, 1), (3, "gomp_wait", 2, 3, 1, 1),
             (4, "memcpy", 3, 2, None, 2), (5, "copy_helper", 3, 2, None, 4)]
SCHEMA = {
    "dd_module_file(bin_name, bin_checksum)": [("app", "abc"), ("libgomp.so.1", None), ("libc.so.6", None)],
    "dd_module_segment(mod_file)": [(1,), (2,), (3,)],
    "dd_source_file(name, path)": [("app.c", "/src/app.c")],
    "dd_source_location(src_file, line)": [(1, 12)],
    "dd_function_type(name)": [("%User",), ("%System",), ("%Sync",)],
    "dd_function_subtype(name)": [("%BusyWaitOnBarrier",)],
    "dd_function_instance_type(name)": [("%Regular",)],
    "dd_function(name, mangled_name, src_file, src_start, src_size, type, subtype)": [
        (name, name, 1 if module == 1 else -1, 10, 5, kind, subtype)
        for _, name, module, kind, subtype, _ in FUNCTIONS],
    "dd_function_instance(function, type)": [(row[0], 1) for row in FUNCTIONS],
    "dd_function_range(func_inst)": [(row[0],) for row in FUNCTIONS],
    "dd_code_location(func_range, mod_seg, src_loc)": [
        (row[0], row[2], 1 if row[1] == "solve" else None) for row in FUNCTIONS],
    "dd_callsite(code_loc, parent, bottom_user_cs, type_cs)": [
        (row[0], row[5], min(row[0], 4), 2 if row[0] > 3 else row[0]) for row in FUNCTIONS],
    "dd_sample(callsite, event_type)": [(row[0], 1) for row in FUNCTIONS],
    "dd_process(pid)": [(70,)],
    "dd_thread(thread_id, process)": [(70, 1), (71, 1)],
    "dd_band(dd_thread)": [(1,), (2,)],
    "dd_cpu_usage(value)": [(1.0,), (2.0,)],
    "dd_utilization(name, min_value)": [("%Ok", 0.4), ("%Ideal", 0.9), ("%Over", 1.1)],
    "global_elapsed_time_data(start_tsc, end_tsc)": [(START, START + 4 * SECOND)],
    "cpu_usage_data(start_tsc, end_tsc, attr)": [(START, START + 3 * SECOND, 2),
                                                 (START + 3 * SECOND, START + 4 * SECOND, 1)],
}


def seconds(thread, callsites):
    return [(START + at * SECOND, START + (at + 1) * SECOND, SECOND, callsite, thread)
            for at, callsite in enumerate(callsites)]


CPU_DATA = "cpu_data(start_tsc, end_tsc, duration, attr, __bucket_idx)"
TIMER_SAMPLES = {CPU_DATA: seconds(1, [2, 2, 5, 2]) + seconds(2, [2, 2, 2, 3])}


def result_folder(folder, tables):
    (folder / "sqlite-db").mkdir(parents=True)
    (folder / f"{folder.name}.vtune").write_text(
        "<root><rdmgr><product>VTune 2024</product><logicalCPUCount>4</logicalCPUCount></rdmgr></root>")
    database = sqlite3.connect(folder / "sqlite-db" / "dicer.db")
    database.execute("PRAGMA synchronous = OFF")
    for shape, rows in {**SCHEMA, **tables}.items():
        database.execute(f"CREATE TABLE {shape}")
        marks = ", ".join("?" * (shape.count(",") + 1))
        database.executemany(f"INSERT INTO {shape.split('(')[0]} VALUES ({marks})", rows)
    database.commit()
    database.execute("PRAGMA journal_mode = WAL")
    database.close()
    return folder


def own_times(store):
    return {row["function"]: row["self_s"] for row in table(store, "functions")}


def test_a_result_folder(tmp_path):
    folder = result_folder(tmp_path / "50% of #1?" / "r000hs", {
        **TIMER_SAMPLES, "dd_domain(name)": [("solve$omp$parallel:2@/src/app.c:11:14",)],
        "dd_region(domain)": [(1,)],
        "region_data(start_tsc, end_tsc, attr)": [(START + SECOND, START + 4 * SECOND, 1)]})
    files = set(folder.rglob("*"))
    store = analyze(tmp_path, folder)
    assert set(folder.rglob("*")) == files
    expected = {"elapsed_s": 4, "cpu_s": 8, "effective_s": 7, "spin_s": 1, "overhead_s": 0, "serial_s": 1,
                "region_s": 3, "region_gain_s": 0.5, "user_code_pct": 75, "loops_pct": None}
    figures = metrics(store)
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert own_times(store) == {"solve": 6, "memcpy": 1, "gomp_wait": 1, "main": 0}
    assert [(row["tid"], row["cpu_s"], row["spin_s"]) for row in table(store, "threads")] == [
        (70, 4, 0), (71, 4, 1)]
    assert [(row["depth"], row["function"], row["total_s"]) for row in table(store, "top_down")] == [
        (0, "main", 8), (1, "solve", 7), (2, "memcpy", 1), (1, "gomp_wait", 1)]
    assert [(row["level"], row["elapsed_s"], row["class"]) for row in table(store, "cpu_usage")] == [
        (1, 1, "poor"), (2, 3, "ok")]
    assert [(row["file"], row["line"], row["self_s"]) for row in table(store, "lines")] == [
        ("/src/app.c", 12, 6)]


def test_the_processes_of_a_result_are_compared_as_ranks(tmp_path):
    store = analyze(tmp_path, result_folder(tmp_path / "r000hs", {
        CPU_DATA: seconds(1, [2, 5]) + seconds(2, [2, 2, 2, 3]), "dd_process(pid)": [(70,), (71,)],
        "dd_thread(thread_id, process)": [(70, 1), (71, 2)]}))
    for name, expected in ("functions", (1, 2, 3, 1)), ("top_down", (2, 2.5, 3, 1)):
        assert [(row["rank_min_s"], row["rank_mean_s"], row["rank_max_s"], row["slowest_rank"])
                for row in table(store, name) if row["function"] == "solve"] == [pytest.approx(expected)]


def test_frames_are_judged_by_the_thresholds(tmp_path):
    folder = result_folder(tmp_path / "r000hs", {
        **TIMER_SAMPLES, "dd_domain(name)": [("steps",)], "dd_frame(domain)": [(1,)],
        "frame_data(start_tsc, end_tsc, attr)": [(START, START + SECOND // rate, 1) for rate in (5, 20, 50)]})
    for options, counts in [([], (2, 1, 0)), (["--frame-thresholds", "10,25"], (1, 1, 1))]:
        frames, = table(analyze(tmp_path, folder, *options), "itt_frames")
        assert (frames["slow"], frames["good"], frames["fast"]) == counts


def test_samples_in_overlapping_pauses_count_nowhere(tmp_path):
    pauses = [(START, START + SECOND), (START + SECOND // 2, START + 2 * SECOND)]
    store = analyze(tmp_path, result_folder(
        tmp_path / "r000hs", {**TIMER_SAMPLES, "dd_paused_range(start_tsc, end_tsc)": pauses}))
    assert metrics(store)["cpu_s"] == 4
    assert "2.000 s" in diagnostics(store)["paused"]["message"]


def test_hardware_samples_outside_the_database(tmp_path):
    folder = result_folder(tmp_path / "r000hs", {
        "pmu_data(end_tsc, count, attr, __bucket_idx)": [], "dd_marker_info(cpu_frequency)": [(2e9,)],
        "dd_sample_event_type(name)": [("CPU_CLK_UNHALTED.REF_TSC",)]})
    container = folder / "sqlite-db" / "pmu_data"
    (container / "end_tsc").mkdir(parents=True)
    fields = ["dd_sample", "attr.callsite", "attr.event_type", "attr.cpu", "__bucket_idx.dd_thread"]
    (container / "container.metadata").write_text(
        '<bag><entry path="end_tsc" unsignedLong:size="2"><indexFields>'
        + "".join(f'<field path="{field}"/>' for field in fields)
        + '</indexFields><int64Fields><field path="count"/></int64Fields></entry></bag>')
    for part, callsite in enumerate([2, 3]):
        record = struct.pack("<q5iq4x", START + SECOND, callsite, callsite, 1, 0, 1, (part + 1) * 10**9)
        (container / "end_tsc" / str(part)).write_bytes(record)
    assert own_times(analyze(tmp_path, folder)) == pytest.approx({"gomp_wait": 1, "solve": 0.5, "main": 0})
    (container / "end_tsc" / "1").unlink()
    assert "lacks its last 1" in headroom("analyze", folder, "-o", tmp_path / "out.h5", status=2).stderr


def test_a_result_without_samples_says_so(tmp_path):
    store = analyze(tmp_path, result_folder(tmp_path / "r000hs", {CPU_DATA: []}))
    assert diagnostics(store)["no_samples"]["severity"] == "warning"
    assert metrics(store)["cpu_s"] is None


def test_a_damaged_or_missing_database_is_named(tmp_path):
    database = result_folder(tmp_path / "r000hs", TIMER_SAMPLES) / "sqlite-db" / "dicer.db"
    database.write_bytes(database.read_bytes()[:5000])
    assert "dicer.db: " in headroom("analyze", tmp_path, "-o", tmp_path / "out.h5", status=2).stderr
    database.unlink()
    assert "-finalize" in headroom("analyze", tmp_path, "-o", tmp_path / "out.h5", status=2).stderr


def test_ranks_share_the_results(tmp_path):
    for number in range(3):
        result_folder(tmp_path / "project" / f"r00{number}hs", {CPU_DATA: seconds(1, [2] * (number + 1))})
    alone = table(analyze(tmp_path, tmp_path / "project"), "functions")
    assert [row["self_s"] for row in alone if row["function"] == "solve"] == [1, 2, 3]
    assert table(analyze(tmp_path, tmp_path / "project", ranks=2), "functions") == alone


HOTSPOTS = ("Function,CPU Time,CPU Time:Spin Time,CPU Time:Overhead Time,Module\n"
            '"f<a, b>",1200.500000,0.0,0.0,app\nwait,2.250000,2.000000,0.250000,libgomp.so.1\n')
FORMS = {
    "csv": HOTSPOTS,
    "captured on Windows": "\ufeffwar:Column filter is ON.\r\n" + HOTSPOTS.replace("\n", "\r\n")
                           + "vtune: Executing actions 100 % done\r\n",
    "re-saved": "Module;function;cpu time;Spin Time;Overhead Time\n;;;;\napp;f<a, b>;1.200,5;0;0\n"
                "libgomp.so.1;wait;2,25;2;0,25\n;Total;1202,75;2;0,25\n",
    "text": "Function   CPU Time  Spin Time  Overhead Time  Module\n"
            "--------  ---------  ---------  -------------  ------------\n"
            "f<a, b>   1200.500s         0s             0s  app\n"
            "wait         2.250s     2.000s         0.250s  libgomp.so.1\n",
    "GUI grid": "Function / Call Stack\tCPU Time\tSpin Time\tOverhead Time\tModule\n"
                "f<a, b>\t1,200.500s\t0s\t0s\tapp\n main\t1,200.500s\t0s\t0s\tapp\n"
                "wait\t2.250s\t2s\t0.250s\tlibgomp.so.1\n",
}


def export(folder, text, name="hotspots.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


@pytest.mark.parametrize("form", FORMS)
def test_a_hotspots_report(tmp_path, form):
    store = analyze(tmp_path, export(tmp_path, FORMS[form]))
    assert [(row["function"], row["self_s"], row["spin_s"], row["overhead_s"])
            for row in table(store, "functions")] == [("f<a, b>", 1200.5, 0, 0), ("wait", 2.25, 2, 0.25)]
    reasons = {row["metric"]: row["reason"] for row in table(store, "metrics") if row["value"] is None}
    assert "summary" in reasons["elapsed_s"] and "thread" in reasons["profiled_s"]
    assert table(store, "runs")[0]["threads"] is None and table(store, "functions")[0]["rank_mean_s"] is None


@pytest.mark.parametrize("text", [
    'Function Stack,CPU Time:Total,CPU Time:Self,Module\nTotal,100,0.0,[Unknown]\n main,100,1.0,app\n'
    '  "f<a, b>",50,2.0,app\n   g,10,0.5,app\n  g,30,1.5,app\n',
    'Function,Function Stack,CPU Time,Module\n"f<a, b>",,2,app\n,main,2,app\ng,,2,app\n,main,1.5,app\n'
    ',"f<a, b>",0.5,app\n,main,0,app\nmain,,1,app\n'])
def test_top_down_and_call_stack_reports_give_the_tree(tmp_path, text):
    store = analyze(tmp_path, export(tmp_path, text))
    assert [(row["depth"], row["function"], row["total_s"]) for row in table(store, "top_down")] == [
        (0, "main", 5), (1, "f<a, b>", 2.5), (2, "g", 0.5), (1, "g", 1.5)]
    assert metrics(store)["spin_s"] is None


SUMMARY = """vtune: Generating a report          Elapsed Time: 301.5s
    CPU Time: 1202.750s
    Total Thread Count: 4
Top Hotspots
Function  Module   CPU Time
--------  ------  ---------
f<a, b>   app     1200.500s
[Others]  N/A        2.250s
Effective CPU Utilization: 49.8% (3.982 out of 8 logical CPUs)
Collection and Platform Info
    Application Command Line: ./app "in"
"""


def test_a_difference_without_sample_counts_is_not_called_noise(tmp_path):
    after = export(tmp_path, HOTSPOTS.replace("1200.5", "600.5"), "after.csv")
    store = analyze(tmp_path, export(tmp_path, HOTSPOTS), after)
    assert {row["change"] for row in table(store, "differences")} == {None}


def test_a_summary_alone(tmp_path):
    store = analyze(tmp_path, export(tmp_path, SUMMARY, "summary.txt"))
    assert (metrics(store)["elapsed_s"], metrics(store)["average_cpu_usage"]) == (301.5, 3.982)
    assert own_times(store) == {"f<a, b>": 1200.5, "[Others]": 2.25}
    assert {row["key"]: row["value"] for row in table(store, "summary")}["application"] == './app "in"'


def test_summaries_join_their_tables(tmp_path):
    for threads, elapsed in [(4, "301.5"), (8, "201")]:
        export(tmp_path, HOTSPOTS, f"hotspots-{threads}.csv")
        export(tmp_path, f"Hierarchy Level,Metric Name,Metric Value\n0,Elapsed Time,{elapsed}\n"
                         f"1,CPU Time,1202.75\n1,Total Thread Count,{threads}\n", f"summary-{threads}.csv")
    assert metrics(analyze(tmp_path / "out", tmp_path), "r1")["scalability_gap"] == pytest.approx(4 / 3)
    export(tmp_path, SUMMARY.replace("1202.750", "7"), "summary-4.csv")
    error = headroom("analyze", tmp_path / "hotspots-4.csv", "-o", tmp_path / "out.h5", status=2).stderr
    assert "its summary" in error


@pytest.mark.parametrize("text, cause", [
    (HOTSPOTS.replace("2.250000", "0.2%"), "line 3: cpu time is '0.2%'"),
    (HOTSPOTS.encode("utf-16"), "UTF-16"),
    (FORMS["text"].replace("wait ", "wait_longer "), "line 4: the text does not keep to the columns"),
])
def test_a_bad_report_names_its_cause(tmp_path, text, cause):
    assert cause in headroom("analyze", export(tmp_path, text), "-o", tmp_path / "out.h5", status=2).stderr


@pytest.mark.parametrize("text, place", [
    ("Function,CPU Time,Module\nsolve,3,app\nlost,,app\n", "line 3 (lost)"),
    ("Function Stack,CPU Time:Self,Module\nsolve,3,app\n lost,,app\n", "line 3 (lost)"),
    ("Function,Function Stack,CPU Time,Module\nsolve,,3,app\n,main,3,app\nlost,,,app\n", "line 4 (lost)"),
    ("Package,CPU Time\npackage_0,3\npackage_1,\n", "line 3 (package_1)"),
    ("Function  CPU Time  Module\n--------  --------  ------\nsolve       3.000s  app\n"
     "lost                app\n", "line 4 (lost)")])
def test_a_row_without_time_is_named(tmp_path, text, place):
    store = analyze(tmp_path, export(tmp_path, text))
    found = diagnostics(store)["rows_without_time"]
    assert (found["severity"], found["count"]) == ("warning", 1) and place in found["message"]
    assert metrics(store)["cpu_s"] == 3


def test_an_empty_time_is_the_sum_of_its_parts(tmp_path):
    store = analyze(tmp_path, export(
        tmp_path, "Function,CPU Time,Effective Time,Spin Time,Overhead Time,Module\nsolve,,3,1,0.5,app\n"))
    assert own_times(store) == {"solve": 4.5} and "rows_without_time" not in diagnostics(store)


def test_a_sample_without_time_is_counted(tmp_path):
    samples = [*seconds(1, [2, 2]), (START + 2 * SECOND, START + 3 * SECOND, None, 2, 1)]
    store = analyze(tmp_path, result_folder(tmp_path / "r000hs", {CPU_DATA: samples}))
    assert diagnostics(store)["rows_without_time"]["count"] == 1 and metrics(store)["cpu_s"] == 2


@pytest.mark.parametrize("text, times", [
    ("Function,CPU Time\nsolve,3\nsum,1\n", {"solve": 3, "sum": 1}),
    ("Function,CPU Time\nsolve,3\nsetup,1\nSum,4\n", {"solve": 3, "setup": 1}),
    ("Function,CPU Time\nvtune::solve,3\nwar::setup,1\n", {"vtune::solve": 3, "war::setup": 1}),
    ("Function,Function Stack,CPU Time,Module\nsolve,,3,app\n,main,2,app\n", {"solve": 3, "main": 0})])
def test_no_time_of_a_report_is_dropped(tmp_path, text, times):
    assert own_times(analyze(tmp_path, export(tmp_path, text))) == times


def test_functions_of_one_name_stay_apart(tmp_path):
    store = analyze(tmp_path, export(
        tmp_path, "Function Stack,CPU Time:Self,Module,Function (Full),Source File\nmain,0,app,main,main.c\n"
                  " kernel,4,app,kernel,heat.c\n kernel,3,app,kernel,fluid.c\n"
                  " norm,2,app,norm(int),norm.cc\n norm,1,app,norm(float),norm.cc\n"))
    assert [(row["function"], row["total_s"]) for row in table(store, "top_down")] == [
        ("main", 10), ("kernel [heat.c]", 4), ("kernel [fluid.c]", 3), ("norm(int)", 2), ("norm(float)", 1)]
