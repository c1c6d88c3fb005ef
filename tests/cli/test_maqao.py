"""ONE View folders, made here in the layouts of versions 2.15 and 2.21."""

import re

import pytest
from harness import analyze, diagnostics, headroom, metrics, table
from report_text import report_text

FLAGS = "GNU C17 12.2.0 -g -O3 -march=skylake"
# pid, tid, seconds, samples, and the shares of the binary, MPI and I/O. Thread 12 sleeps in poll().
THREADS = [(10, 10, 10, 2000, 90, 10, 0), (10, 12, 5, 200, 0, 0, 100), (20, 20, 10, 2000, 50, 50, 0)]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("".join(f"{cell};" for cell in row) + "\n" for row in rows))


def write_run(folder, index, seconds, is_new):
    run, samples = folder / "shared" / f"run_{index}", folder / "shared" / f"lprof_npsu_run_{index}"
    write_rows(run / "lprof_categorization.csv", [
        ["Node", "Process", "Thread", "Time (s)", "Nb Cycle Events", "Binary (%)", "MPI (%)", "IO (%)"],
        ["_ALL", "_ALL", "_ALL", 10, 4200, 66.67, 28.57, 4.76], *(["n1", *row] for row in THREADS)])
    write_rows(samples / "lprof_functions.csv", [
        ["module", "function_name", "source_info", "inc_time_p" if is_new else "time_p", "cats"],
        ["app", "solve", "vec.h:3-4,solve.c:10-40", 66.67, '"100,0,0,0,0,0,0,0,0,0"'],
        ["libmpi.so.40", "progress", "", 28.57, '"0,100,0,0,0,0,0,0,0,0"']])
    write_rows(samples / "lprof_loops.csv", [
        ["loop_id", "module", "function_name", "source_info", "level", "exc_time_p" if is_new else "time_p"],
        [1, "app", "solve", "solve.c:12-14", "Innermost", 40.125],
        [2, "app", "solve", "solve.c:11-15", "Outermost", 0.5]])
    figures = {"__name": f'"R{index}"', "application_time": seconds, "experiment_type": '"MPI; "',
               "compilation_flags": f'"+ app: {FLAGS} "' if is_new else f'"app: {FLAGS} \\n"',
               "speedup_if_perfect_openmp": '"Not Available"', "loops_time": 40.63, "nb_threads": 3,
               "speedup_if_perfect_MPI_OMP_PTHREAD_LOAD_DISTRIBUTION": 1.5789}
    if is_new:
        write_rows(run / "global_metrics.csv", [["metric", "help", "value"],
                                                *([key, "", value] for key, value in figures.items())])
        write_rows(run / "local_vars.csv", [["metric", "value"], ["maqao_version", "2.21.1"]])
        (run / "config.json").write_text(
            '{"config": {"executable": "./app", "libraries": ["a", ], "run_command": "<executable> 9",}}')
    else:
        lines = "".join(f"    {key} = {value},\n" for key, value in figures.items())
        (run / "global_metrics.lua").write_text("_report = {\n  metrics = {\n" + lines + "  },\n}\n")
        (run / "local_vars.txt").write_text('oneview.local_vars.maqao_version = "2.15.5"\n'
                                            'oneview.local_vars.binaries["one"]["app"] = true\n')
        (run / "config.lua").write_text('comments = nil\nexecutable = "./app"\n-- frequencies = {\n'
                                        "run_command = '<executable> 9'\nruns = {{name = \"a\",},}\n")


def one_view(folder, times=(10.5,), is_new=False):
    for index, seconds in enumerate(times):
        write_run(folder, index, seconds, is_new)
    write_rows(folder / "static_data" / "cqa" / "app_1_cqa.csv", [
        ["addr", "path ID", "nb paths", "cycles L1", "cycles L1 if fully vectorized", "cycles L1 if clean",
         "packed ratio all", "vec eff ratio all", "stride_0", "stride_1", "stride_n", "stride_unknown",
         "stride_indirect"],
        ["4a0", 1, 2, 4, 1, "NA", 0, 25, 0, 3, 0, 0, 0],
        ["4a0", 2, 2, 5, 1.25, "NA", 0, 25, 0, 0, 0, 0, 1],
        ["4a0", "AVG", 2, 4.5, 1.125, "NA", 0, 25, 0, 1.5, 0, 0, 0.5]])
    return folder


@pytest.mark.parametrize("is_new", [False, True])
def test_metrics_come_from_the_rows(tmp_path, is_new):
    store = analyze(tmp_path, one_view(tmp_path / "study", is_new=is_new))
    figures = metrics(store)
    expected = {"elapsed_s": 10.5, "profiled_s": 10, "cpu_s": 21, "loops_pct": 40.625,
                "innermost_loops_pct": 40.125, "user_code_pct": 100 * 2800 / 4200, "array_access_pct": 50,
                "compile_options_pct": 75, "speedup_no_runtime": 10 / 9, "speedup_balanced": 10 / 7,
                "speedup_full_vector": 1 / (1 - 0.40125 * 0.75), "loops80_full_vector": 1}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["speedup_omp_balanced"] is None
    assert [(row["name"], row["ranks"], row["threads"]) for row in table(store, "runs")] == [("study", 2, 2)]
    assert [(row["start"], row["source"]) for row in table(store, "loops")] == [
        ("4a0", "solve.c:12-14"), ("loop 2", "solve.c:11-15")]
    assert [(row["category"], row["source"]) for row in table(store, "functions")] == [
        ("binary", "solve.c:10-40"), ("mpi", None)]
    summary = {row["key"]: row["value"] for row in table(store, "summary")}
    assert summary["application"] == "./app 9"
    assert summary["measured_by"] == ("MAQAO 2.21.1" if is_new else "MAQAO 2.15.5")


def test_functions_by_rank_come_from_the_files_of_the_threads(tmp_path):
    folder = one_view(tmp_path / "study")
    samples = folder / "shared" / "lprof_npsu_run_0"

    def solve():
        store = analyze(tmp_path, folder)
        row = table(store, "functions")[0]
        return [row[column] for column in ("rank_min_s", "rank_mean_s", "rank_max_s", "slowest_rank")], store

    header = ["module", "function_name", "source_info", "time_p", "cats"]
    for pid, tid, _, _, binary, mpi, io in THREADS:
        assert solve()[0] == [None] * 4
        write_rows(samples / f"lprof_functions_n1_{pid}_{tid}.csv", [
            header, ["app", "solve", "", binary, 0], ["libmpi.so.40", "progress", "", mpi, 0],
            ["libc.so.6", "poll", "", io, 0]])
    figures, store = solve()
    assert figures == pytest.approx([5, 7, 9, 0], rel=1e-4)
    assert [row["self_s"] for row in table(store, "function_ranks")] == pytest.approx([9, 5, 1, 5], rel=1e-4)

    write_rows(samples / "lprof_functions_n1_20_20.csv", [header, ["app", "solve", "", 50, 0]])
    figures, store = solve()
    assert figures == [None] * 4
    assert "only 50% of its samples" in diagnostics(store)["damaged_rank_file"]["message"]


def test_the_report_shows_both_figures_and_why(tmp_path):
    store = analyze(tmp_path, one_view(tmp_path / "study"))
    report = report_text(store)
    assert re.search(r"load distribution.*1\.43×.*\n.*as the source tool gave it.*1\.58×", report)
    assert "MAQAO counts idle helper threads" in report


@pytest.mark.parametrize("ranks", [1, 3])
def test_runs_come_in_order(tmp_path, ranks):
    store = analyze(tmp_path, one_view(tmp_path / "study", times=range(11, 23)), ranks=ranks)
    assert [row["name"] for row in table(store, "runs")] == [f"R{index}" for index in range(12)]
    assert metrics(store, "r11")["speedup"] == 0.5


def test_a_weak_scaling_study_needs_no_option(tmp_path):
    folder = one_view(tmp_path / "study", times=(10, 12.5))
    write_rows(folder / "shared" / "run_0" / "scala_app.csv", [
        ["run_index", "time", "ideal_speedup", "speedup", "efficiency"],
        [0, 10, 1, 1, 1], [1, 12.5, 2, 0.8, 0.8]])
    store = analyze(tmp_path, folder)
    assert {row["scaling"] for row in table(store, "scalability")} == {"weak"}
    assert [row["reported"] for row in table(store, "metrics") if row["metric"] == "scalability_gap"] == [
        1, 1.25]
    alone = analyze(tmp_path, folder / "shared" / "run_1")
    assert [row["reported"] for row in table(alone, "metrics") if row["metric"] == "speedup"] == [None]


@pytest.mark.parametrize("resave", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: "Exported table\n\n" + text.replace(";", "\t"),
    lambda text: re.sub(r"(?<=[;\n])(\d+)\.(\d+)(?=;)", r"\1,\2", text),
])
def test_resaved_tables_give_the_same(tmp_path, resave):
    folder = one_view(tmp_path / "study", is_new=True)
    clean = metrics(analyze(tmp_path, folder))
    for path in folder.rglob("*.csv"):
        path.write_bytes(resave(path.read_text()).encode())
    assert metrics(analyze(tmp_path, folder)) == clean


def test_lua_is_never_run(tmp_path):
    folder = one_view(tmp_path / "study")
    (folder / "shared/run_0/global_metrics.lua").write_text(f'\nx = os.execute("touch {tmp_path}/ran")\n')
    error = headroom("analyze", folder, "-o", tmp_path / "out.h5", status=2).stderr
    assert "global_metrics.lua, line 2" in error and "never run" in error
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("missing, code, lost", [
    ("static_data/cqa/app_1_cqa.csv", "no_loop_model", "speedup_full_vector"),
    ("shared/lprof_npsu_run_0/lprof_loops.csv", "no_loops", "loops_pct"),
    ("shared/run_0/global_metrics.lua", "no_global_metrics", "elapsed_s"),
    ("shared/run_0/lprof_categorization.csv", "no_samples", "speedup_balanced"),
])
def test_a_missing_file_takes_its_figures_with_it(tmp_path, missing, code, lost):
    folder = one_view(tmp_path / "study")
    (folder / missing).unlink()
    store = analyze(tmp_path, folder)
    assert diagnostics(store)[code]["severity"] == "warning"
    assert metrics(store)[lost] is None


@pytest.mark.parametrize("cut, code, lost", [
    ("shared/lprof_npsu_run_0/lprof_loops.csv", "no_loops", "loops_pct"),
    ("shared/run_0/lprof_categorization.csv", "missing_ranks", "speedup_balanced"),
])
def test_a_table_that_lacks_rows_is_noticed(tmp_path, cut, code, lost):
    path = one_view(tmp_path / "study") / cut
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:-2]))
    store = analyze(tmp_path, tmp_path / "study")
    assert diagnostics(store)[code]["severity"] == "warning"
    assert metrics(store)[lost] is None


@pytest.mark.parametrize("whole_run, severity", [
    ([4200, 66.67, 28.57, 4.76], None), ([4230, 67.27, 28.02, 4.71], "note"), ([5000, 72, 24, 4], "warning")])
def test_shares_are_those_of_the_whole_run(tmp_path, whole_run, severity):
    path = one_view(tmp_path / "study") / "shared/run_0/lprof_categorization.csv"
    path.write_text(path.read_text().replace("4200;66.67;28.57;4.76", ";".join(map(str, whole_run))))
    store = analyze(tmp_path, tmp_path / "study")
    shares = {row["category"]: row["coverage_pct"] for row in table(store, "categories")}
    assert [shares["binary"], shares["mpi"], shares["io"]] == pytest.approx(whole_run[1:], abs=0.005)
    assert metrics(store)["user_code_pct"] == pytest.approx(whole_run[1], abs=0.005)
    assert diagnostics(store).get("threads_do_not_add_up", {}).get("severity") == severity


def test_functions_of_one_name_keep_their_loops(tmp_path):
    samples = one_view(tmp_path / "study") / "shared/lprof_npsu_run_0"
    write_rows(samples / "lprof_functions.csv", [
        ["module", "function_name", "source_info", "time_p", "cats"],
        ["app", "solve", "other.c:1-9", 20, 100], ["app", "solve", "solve.c:10-40", 46.67, 100]])
    store = analyze(tmp_path, tmp_path / "study")
    assert [row["qualifier"] for row in table(store, "functions")] == ["[solve.c]", "[other.c]"]
    assert {row["qualifier"] for row in table(store, "loops")} == {"[solve.c]"}
    assert "only 67%" in diagnostics(store)["missing_functions"]["message"]
