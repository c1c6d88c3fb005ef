"""Profiles of Score-P, Scalasca, HPCToolkit and Caliper, written by the test."""

import gzip
import re

import pytest
from harness import analyze, diagnostics, headroom, metrics, table
from profile_files import (BARRIER, HYBRID, LOOP, PARALLEL, SAMPLED, SCALASCA, UNEVEN, CaliFile,
                           caliper_gpu_file, cube_members, write_cali, write_cube, write_database, write_spot,
                           write_tar)
from report_text import listed_functions
from pytest import approx


def write_sampled(path, times):
    named = {thread: {re.sub(r"(MPI_\w+)", r"P\1 [libmpi.so.40]", names): seconds
                      for names, seconds in values.items()}
             for thread, values in times.items()}
    return write_database(path, named, clock="REALTIME (sec)")


WRITERS = {
    "cube": lambda path, times: write_cube(path / "profile.cubex", times).parent,
    "hpctoolkit": write_sampled,
    "caliper": lambda path, times: write_cali(path.with_suffix(".cali"), times),
    "spot": lambda path, times: write_spot(path.with_suffix(".cali"), times)}


def by(key, store, name, *columns, run="r0"):
    return {row[key]: row[columns[0]] if len(columns) == 1 else tuple(row[column] for column in columns)
            for row in table(store, name, "--run", run)}


def picked(values, expected):
    return {key: values.get(key) for key in expected}


def assert_metrics(store, run="r0", **expected):
    assert picked(metrics(store, run), expected) == approx(expected)


@pytest.mark.parametrize("source", ["cube", "hpctoolkit", "caliper"])
def test_each_format_gives_the_same_figures(tmp_path, source):
    store = analyze(tmp_path, WRITERS[source](tmp_path / "run", UNEVEN))
    assert by("source", store, "runs", "ranks", "threads") == {source: (2, 2)}
    assert_metrics(store, elapsed_s=8, cpu_s=16, load_balance_pct=100 * 5.5 / 7,
                   communication_efficiency_pct=87.5, transfer_pct=None, wait_nxn_s=None)
    functions = by("function", store, "functions", "self_s", "total_s", "rank_min_s", "rank_max_s",
                   "slowest_rank")
    assert functions["solve"] == approx((7, 12, 2, 5, 1))
    assert functions["dot"] == approx((2, 2, 1, 1, 0))
    sites = by("call", store, "mpi_sites", "function", "time_s", "longest_rank", "calls", "wait_s")
    assert sites == {"MPI_Allreduce": ("solve", 4, 0, None, None), "MPI_Recv": ("halo", 1, 0, None, None)}
    assert by("kind", store, "wall_time", "seconds") == approx({"compute": 5.5, "mpi": 2.5})
    assert any(row["kind"] == "rank_imbalance" and "solve" in row["place"] for row in table(store, "verdict"))


def scaled(ranks, slowdown=1):
    """`solve` is shared among the ranks, and `setup` is not."""
    return {(rank, 0): {"main/setup": 1, "main/solve": slowdown * 32 / ranks,
                        "main/MPI_Allreduce": 0.125 * ranks}
            for rank in range(ranks)}


@pytest.mark.parametrize("source", WRITERS)
def test_a_folder_is_a_series_with_lost_time_and_models(tmp_path, source):
    for ranks in (1, 2, 4, 8, 16):
        WRITERS[source](tmp_path / "study" / f"p{ranks}", scaled(ranks))
    store = analyze(tmp_path, tmp_path / "study")
    assert by("name", store, "runs", "ranks", run="r4") == {"p16": 16}
    assert metrics(store, "r4")["speedup"] == approx(33.125 / 5)
    lost = by("part", store, "lost_time", "lost_s", run="r4")
    assert lost["setup"] == approx(15 / 16)
    assert sum(seconds for part, seconds in lost.items() if "MPI" in part) == approx(2 - 0.125 / 16)
    assert "solve" in {row["series"] for row in table(store, "scaling_models")}


@pytest.mark.parametrize("source", WRITERS)
def test_the_gate_names_the_function_that_became_slower(tmp_path, source):
    def check(night, slowdown, status):
        store = tmp_path / f"{night}.h5"
        headroom("analyze", WRITERS[source](tmp_path / str(night), scaled(4, slowdown)), "-o", store)
        return headroom("check", store, "--history", tmp_path / "history", status=status).stdout

    for night in range(6):
        check(night, 1 + 0.002 * (night % 3) + 0.0001 * night, None)
    assert re.search(r"suspect[^$]* of the change\): solve", check(6, 1.5, 0))


def test_ranks_without_their_mpi_calls_are_not_called_efficient(tmp_path):
    times = {(0, 0): {"main/solve": 2, "main/exchange": 6}, (1, 0): {"main/solve": 8}}
    store = analyze(tmp_path, write_cali(tmp_path / "a.cali", times))
    assert_metrics(store, elapsed_s=8, load_balance_pct=None, speedup_balanced=None, user_code_pct=None)
    assert by("function", store, "functions", "rank_max_s", "slowest_rank")["solve"] == (8, 1)
    assert "unseen_mpi" in diagnostics(store)


def test_any_number_of_ranks_gives_the_same_store(tmp_path):
    runs = [write(tmp_path / name, UNEVEN) for name, write in WRITERS.items()]
    alone = analyze(tmp_path, *runs).read_bytes()
    assert analyze(tmp_path, *runs, ranks=3).read_bytes() == alone


def test_names_stay_text(tmp_path):
    name = "a<b>&'\"=,\\ \udce9<script>"
    runs = [write(tmp_path / source, {(0, 0): {f"main/{name}": 1}}) for source, write in WRITERS.items()]
    store = analyze(tmp_path, *runs)
    names = {row["function"] for row in table(store, "functions")}
    assert names == {"main", name.replace("\udce9", "\ufffd")}
    assert "\ufffd<script>" not in store.with_suffix(".html").read_text()


def test_all_forms_of_a_cube_read_alike(tmp_path):
    counters = {"PAPI_TOT_CYC": {(0, 0): {"main": 100, LOOP: 300}},
                "PAPI_TOT_INS": {(1, 1): {LOOP: 600, BARRIER: 200}}}
    store = analyze(
        tmp_path, write_cube(tmp_path / "a.cubex", HYBRID, counters),
        write_cube(tmp_path / "b.cubex", HYBRID, counters, order=">", is_packed=True),
        write_tar(tmp_path / "unnamed", dict(reversed(cube_members(HYBRID, counters).items())),
                  has_wrong_checksums=True))
    for run in ("r0", "r1", "r2"):
        assert_metrics(store, run, elapsed_s=10, cpu_s=32, cycles=400, overall_ipc=2, ipc=1.5)
        cycles = [row for row in table(store, "function_counters", "--run", run)
                  if row["counter"] == "PAPI_TOT_CYC"]
        assert [(row["self"], row["total"]) for row in cycles] == [(300, 300), (100, 400), (0, 300)]


def test_an_experiment_folder_is_one_run_with_scalascas_waits(tmp_path):
    write_cube(tmp_path / "scorep" / "profile.cubex", HYBRID)
    write_cube(tmp_path / "scorep" / "scout.cubex", HYBRID, SCALASCA)
    store = analyze(tmp_path, tmp_path / "scorep")
    assert [(row["name"], row["ranks"], row["threads"]) for row in table(store, "runs")] == [("scorep", 2, 4)]
    assert "profile.cubex" in diagnostics(store)["unread_profile"]["message"]
    assert_metrics(store, wait_nxn_s=2, late_sender_s=0, critical_path_s=8, sent_bytes=160,
                   mpi_load_balance_pct=100 * 8 / 9, parallel_efficiency_pct=55, region_s=6,
                   region_gain_s=1.5, serial_work_s=2)
    assert by("call", store, "mpi_sites", "calls", "sent_bytes", "wait_s") == {"MPI_Allreduce": (20, 160, 2)}
    delays = by("function", store, "delays", "short_s", "long_s", "worst_rank")
    assert delays == {"!$omp for @a.c:6": (1.5, 0.5, 1)}
    assert by("region", store, "regions", "instances", "imbalance_s") == {"!$omp parallel @a.c:5": (10, 0.5)}


def test_idle_threads_are_neither_work_nor_mpi(tmp_path):
    idle = {(rank, 1): {path: HYBRID[rank, 0][path] for path in ("main", "main/MPI_Allreduce")}
            for rank in (0, 1)}
    times = {thread: {**values, **idle.get(thread, {})} for thread, values in HYBRID.items()}
    store = analyze(tmp_path, write_cube(tmp_path / "summary.cubex", times, {"omp_idle_threads": idle}))
    assert_metrics(store, cpu_s=40, parallel_efficiency_pct=55, mpi_load_balance_pct=100 * 8 / 9,
                   region_gain_s=1.5)
    assert by("call", store, "mpi_calls", "mean_s") == {"MPI_Allreduce": 2}


def test_the_time_around_main_is_in_the_total_time_but_not_in_the_factors(tmp_path):
    times = {thread: {"cg": 2 * thread[0], **{f"cg/{path}": seconds for path, seconds in values.items()}}
             for thread, values in UNEVEN.items()}
    store = analyze(tmp_path, write_cube(tmp_path / "a.cubex", times))
    assert_metrics(store, elapsed_s=10, load_balance_pct=100 * 5.5 / 7, communication_efficiency_pct=87.5)


def test_rounding_leaves_no_time_where_threads_are_idle_or_equal(tmp_path):
    own = {"main": 1000.1, "main/MPI_Send": 0.1, "main/MPI_Recv": 0.2, "main/halo/MPI_Wait": 0.3}
    times = {(0, thread): {**own, LOOP: 0.7} for thread in range(3)}
    idle = {(0, thread): own for thread in (1, 2)}
    store = analyze(tmp_path, write_cube(tmp_path / "a.cubex", times, {"omp_idle_threads": idle}))
    assert by("tid", store, "threads", "mpi_s") == {0: approx(0.6), 1: 0, 2: 0}
    assert metrics(store)["region_gain_s"] == 0


def test_tasks_count_once_and_gpu_streams_are_no_threads(tmp_path):
    task = "!$omp task @a.c:7"
    times = {(0, 0): {"main": 1 - 3, f"{BARRIER}/{task}": 3, f"main/TASKS/{task}/work": 3, PARALLEL: 0.5},
             (0, "gpu"): {"main/KERNELS/axpy": 9}}
    store = analyze(tmp_path, write_cube(tmp_path / "a.cubex", times))
    assert_metrics(store, elapsed_s=4.5, cpu_s=4.5, gpu_kernel_s=9)
    assert picked(by("function", store, "functions", "self_s"),
                  ["main", task, "work"]) == {"main": 1, task: 0, "work": 3}


def test_what_a_cube_cannot_support_is_absent_or_noted(tmp_path):
    store = analyze(tmp_path, write_cube(tmp_path / "sums.cubex", UNEVEN, thread_name="aggregated threads"),
                    write_cube(tmp_path / "negative.cubex", {(0, 0): {"main": -0.5, "main/solve": 4}}),
                    write_cube(tmp_path / "calls.cubex", {(0, 0): {"MPI_Init": 1, "MPI_Send": 2}}))
    assert by("name", store, "runs", "doubt", run="r2") == {"calls": "no_functions"}
    assert_metrics(store, cpu_s=16, elapsed_s=None, load_balance_pct=None)
    assert by("function", store, "functions", "total_s", run="r1") == {"solve": 4, "main": 3.5}
    assert by("function", store, "top_down", "self_s", run="r1") == approx({"main": 0, "solve": 3.5})
    assert "'main'" in diagnostics(store)["negative_time"]["message"]


def test_a_database_has_lines_loops_and_helper_threads(tmp_path):
    store = analyze(tmp_path, write_database(tmp_path / "db", SAMPLED, elapsed_s=10), "--loop-mode",
                    "loop-and-function")
    assert [(row["ranks"], row["threads"]) for row in table(store, "runs")] == [(2, 2)]
    assert_metrics(store, elapsed_s=10, cpu_s=16.5, communication_efficiency_pct=87.5)
    functions = by("function", store, "functions", "self_s", "category")
    assert picked(functions, ["main", "dot", "[libm.so.6]"]) == {
        "main": (7, "binary"), "dot": (2, "binary"), "[libm.so.6]": (2, "math")}
    assert by("function", store, "top_down", "total_s")["loop at a.c:11"] == 9
    assert by("line", store, "lines", "self_s") == {12: 7, 3: 2}
    assert by("call", store, "mpi_sites", "source", "time_s") == {"MPI_Allreduce": ("a.c:20", 5)}
    assert by("kind", store, "wall_time", "seconds") == approx({"compute": 5.5, "mpi": 2.5, "unknown": 2})


def test_a_database_without_wall_time_or_seconds_says_so(tmp_path):
    forked = {(None, 0): {"main/a": 300}, (None, 1): {"main/b": 100}}
    store = analyze(
        tmp_path, write_database(tmp_path / "cpu", SAMPLED) / "meta.db",
        write_database(tmp_path / "cycles", forked, "cycles"),
        write_database(tmp_path / "gpu", {(None, "gpu"): {"main/<gpu kernel>": 2}}, "GKER (sec)"))
    assert_metrics(store, elapsed_s=None, load_balance_pct=100 * 5.5 / 7)
    assert_metrics(store, "r1", cpu_s=None, cycles=400)
    assert by("function", store, "functions", "self_pct", "self_s", run="r1")["a"] == (75, None)
    assert_metrics(store, "r2", cpu_s=None, gpu_kernel_s=2)
    assert not re.search("Scalability</h2>|with more time", store.with_suffix(".html").read_text())
    assert {"no_wall_time", "no_clock_event"} <= set(diagnostics(store))


def test_spot_keeps_least_and_most_but_no_ranks(tmp_path):
    store = analyze(tmp_path, write_spot(tmp_path / "a.cali", UNEVEN, cmdline="[./cg,-n,5]",
                                         api_token="hunter2hunter2"))
    assert_metrics(store, elapsed_s=8, cpu_s=16, load_balance_pct=None)
    functions = by("function", store, "functions", "rank_min_s", "rank_mean_s", "rank_max_s", "slowest_rank")
    assert functions["MPI_Allreduce"] == (0.5, 2, 3.5, None)
    assert functions["solve"] == (None, 3.5, None, None)
    assert by("function", store, "top_down", "rank_min_s", "rank_max_s")["solve"] == (6, 6)
    calls = by("call", store, "mpi_calls", "mean_s", "longest_s", "longest_rank")
    assert calls["MPI_Allreduce"] == (2, 3.5, None)
    assert by("key", store, "summary", "value")["application"] == "./cg -n 5"
    assert [(row["kind"], row["place"]) for row in table(store, "verdict")] == [("mpi_time", "solve")]
    assert "summed up its ranks" in by("metric", store, "metrics", "reason")["load_balance_pct"]
    assert b"hunter2" not in store.read_bytes()


def test_caliper_keeps_gpu_time_and_counts(tmp_path):
    plain = caliper_gpu_file().write(tmp_path / "a.cali")
    (tmp_path / "a.cali.gz").write_bytes(gzip.compress(plain.read_bytes()))
    store = analyze(tmp_path, tmp_path / "a.cali.gz")
    assert_metrics(store, elapsed_s=4, gpu_kernel_s=2.5, gpu_copy_s=0.25, visits=21, overall_ipc=1.5)
    assert by("kind", store, "wall_time", "seconds") == approx({"compute": 3, "gpu": 1})
    assert "axpy&lt;int, 2&gt;" in store.with_suffix(".html").read_text()


def test_caliper_in_its_other_forms(tmp_path):
    old = CaliFile(**{"cali.caliper.version": "2.1.1"}).record(["main"], {"sum#time.duration": 2e6})
    visits = CaliFile()
    for path, ended, seconds in ((["main", "step"], "region", 1), (["main"], "iteration", 1),
                                 (["main"], "region", 3)):
        visits.record(path, {"time.inclusive.duration": seconds}, {f"event.end#{ended}": path[-1]})
    phases = {(rank, 0): {"read": 2, "solve": 6} for rank in (0, 1)}
    one_of_four = CaliFile(**{"mpi.world.size": 4}).record(["main"], {"mpi.rank": 3, "time.duration.ns": 5e9})
    store = analyze(tmp_path, old.write(tmp_path / "old.cali"), visits.write(tmp_path / "visits.cali"),
                    write_spot(tmp_path / "phases.cali", phases), one_of_four.write(tmp_path / "one.cali"),
                    CaliFile().record([], {"count": 1}).write(tmp_path / "none.cali"))
    assert [metrics(store, f"r{run}")["elapsed_s"] for run in range(5)] == [2, 3, 8, 5, None]
    assert {"missing_ranks", "no_call_paths"} <= set(diagnostics(store))


def test_the_report_has_no_empty_column(tmp_path):
    for source in ("cube", "spot"):
        store = analyze(tmp_path, WRITERS[source](tmp_path / source, UNEVEN))
        report = store.with_suffix(".html").read_text()
        figures = listed_functions(store)["MPI_Recv"]
        assert "Most rank (s)" in figures and ("Slowest rank" in figures) == (source == "cube")
        assert ("Efficiency factors</h2>" in report) == (source == "cube")
        assert ">Module<" not in report and ">Source<" not in report
