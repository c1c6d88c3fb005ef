"""The wall time of the mean working thread, from recordings whose every sample is known."""

import math

import pytest
from pytest import approx

from harness import analyze, diagnostics, headroom, metrics, table
from perf_data import Program, Recording, write_study
from timer_data import TRUNCATED, TimerRecording

TRIAD = ("in_triad", "after_triad")
IN_NEST = ("libc.so.6", "in_inner", "after_nest")
IN_MPI = ("libc.so.6", "libmpi.so.40", "after_nest")
IN_MAIN = ("libc.so.6", "after_nest")
REGION = ("in_triad", "region_after_triad", "libgomp.so.1")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program"))


def analysed(folder, *ranks, options=()):
    for rank, recording in enumerate(ranks):
        recording.write(folder / "run" / f"rank{rank}.data")
    return analyze(folder, folder / "run", *options)


def wall_ms(store, run="r0"):
    """Without the kinds that have no time."""
    rows = table(store, "wall_time", "--run", run)
    assert sum(row["seconds"] for row in rows) == approx(metrics(store, run)["elapsed_s"])
    assert sum(row["pct"] for row in rows) == approx(100)
    return {row["kind"]: round(1000 * row["seconds"]) for row in rows if row["seconds"] >= 0.0005}


def by(key, store, name, *options):
    return {row[key]: row for row in table(store, name, *options)}


def one_of_each(program, io_ms=300):
    recording = TimerRecording(program).compute(1, 201, *TRIAD).spend("page-fault", 201, 301, *TRIAD)
    recording.spend("system-call", 301, 341, *IN_NEST).spend("system-call", 341, 501, *IN_MPI)
    recording.spend("blocked-sleep", 501, 541, *IN_MPI).spend("blocked-sleep", 541, 601, *IN_MAIN)
    recording.spend("blocked-lock", 601, 651, *IN_MAIN).spend("blocked-io", 701, 701 + io_ms, *IN_NEST)
    return recording.end(700 + io_ms)


@pytest.fixture(scope="module")
def store(program, tmp_path_factory):
    return analysed(tmp_path_factory.mktemp("each"), one_of_each(program))


def test_time_has_the_kind_of_its_call_path(store):
    assert wall_ms(store) == {"compute": 200, "kernel": 140, "mpi": 200, "io": 300, "sleep": 60, "locks": 50,
                              "unknown": 50}
    assert {(row["kind"], row["function"]): row["seconds"] for row in table(store, "wall_places")} == approx({
        ("io", "nest"): 0.3, ("mpi", "main"): 0.2, ("page_faults", "triad"): 0.1, ("sleep", "main"): 0.06,
        ("locks", "main"): 0.05, ("system_calls", "nest"): 0.04})


def test_own_time_is_user_time_and_the_tables_agree(store):
    functions = by("function", store, "functions")
    assert {name: [functions[name][column] for column in ("self_s", "total_s", "kernel_s", "blocked_s")]
            for name in ("triad", "nest", "main", "[system call]")} == {
        "triad": approx([0.2, 0.3, 0.1, 0]), "nest": approx([0, 0.04, 0.04, 0.3]),
        "main": approx([0, 0.5, 0.16, 0.15]), "[system call]": approx([0.2, 0.2, 0, 0])}
    assert by("function", store, "loops")["triad"]["self_s"] == approx(0.2)
    (thread,) = table(store, "threads")
    assert [thread[column] for column in ("cpu_s", "mpi_s", "system_s", "kernel_s")] == approx(
        [0.5, 0.16, 0.3, 0.3])
    assert metrics(store)["system_s"] == approx(0.3)
    assert by("category", store, "categories")["mpi"]["cpu_s"] == approx(0.16)
    in_mpi = [row for row in table(store, "timeline") if row["mpi_pct"] > 50]
    assert (in_mpi[0]["begin_s"], in_mpi[-1]["end_s"]) == approx((0.34, 0.5), abs=0.005)
    assert not {"kernel_time", "timer_sampling"} & set(diagnostics(store))


def test_call_trees_have_blocked_time_beside_cpu_time(store):
    tree = by("function", store, "top_down")
    nodes = [tree[name] for name in ("main", "nest", "[page fault]")]
    assert [(node["total_s"], node["blocked_s"]) for node in nodes] == [
        approx((0.5, 0.45)), approx((0.04, 0.3)), approx((0.1, 0))]
    assert sum(row["blocked_s"] for row in table(store, "bottom_up") if row["depth"] == 0) == approx(0.45)


def test_the_verdict_names_causes_with_their_share_of_the_wall_time(store):
    verdict = table(store, "verdict")
    assert (verdict[0]["kind"], verdict[0]["speedup"]) == ("io", approx(1 / 0.7))
    assert {row["kind"]: (row["place"].split(",")[0], row["share_pct"]) for row in verdict} == {
        "io": ("nest", approx(30)), "vectorise": ("triad", approx(20)), "page_faults": ("triad", approx(10)),
        "sleep": ("main", approx(6)), "locks": ("main", approx(5)), "system_calls": ("nest", approx(4))}
    assert "10.0% of the time" in by("kind", store, "verdict")["page_faults"]["evidence"]


def test_unexplained_time_is_blamed_on_nothing(program, tmp_path):
    recording = TimerRecording(program).compute(1, 101, "in_setup").spend("blocked-other", 101, 301, *IN_MAIN)
    store = analysed(tmp_path, recording.end(1000))
    assert wall_ms(store) == {"compute": 100, "unknown": 900}
    assert [(row["kind"], row["speedup"], row["share_pct"]) for row in table(store, "verdict")] == [
        ("unknown_time", None, approx(90))]


def test_a_chain_that_ends_in_zero_is_truncated(program, tmp_path):
    recording = TimerRecording(program).compute(1, 61, *TRIAD).compute(61, 81, "in_triad", TRUNCATED)
    recording.end(80).write(tmp_path / "killed" / "rank0.data", has_names=False)
    store = analyze(tmp_path, tmp_path / "killed")
    assert metrics(store)["truncated_stacks_pct"] == approx(25)
    assert by("function", store, "functions")["main"]["total_s"] == approx(0.06)


def test_the_kernels_sums_bound_the_waits(program, tmp_path):
    recording = TimerRecording(program).compute(1, 401, *TRIAD).spend("blocked-io", 401, 1001, *IN_NEST)
    recording.off_cpu(401, 951, preempted=False).off_cpu(951, 1001, preempted=True)
    store = analysed(tmp_path, recording.end(1000))
    assert wall_ms(store) == {"compute": 400, "io": 550, "preempted": 50}
    assert by("function", store, "functions")["nest"]["blocked_s"] == approx(0.55)


def test_cpu_time_without_samples_is_no_kernel_time(program, tmp_path):
    recording = TimerRecording(program).compute(1, 401, *TRIAD).off_cpu(1000, 1001, preempted=True)
    store = analysed(tmp_path, recording.end(1000))
    assert wall_ms(store) == {"compute": 400, "preempted": 1, "unknown": 599}
    assert (metrics(store)["system_s"], metrics(store)["unsampled_s"]) == approx((0, 0.599))
    assert "unsampled_time" in diagnostics(store)


def test_a_main_thread_that_only_joins_is_left_out_and_an_early_end_is_idle(program, tmp_path):
    recording = TimerRecording(program).spend("blocked-lock", 1, 1001, *IN_MAIN)
    recording.thread(101, 1, 1001).compute(1, 1001, "in_triad", tid=101)
    recording.thread(102, 1, 601).compute(1, 601, "in_triad", tid=102)
    store = analysed(tmp_path, recording.end(1000))
    assert wall_ms(store) == {"compute": 800, "idle": 200}
    assert sum(row["blocked_s"] for row in table(store, "functions")) == 0


def test_a_team_waits_in_openmp_before_it_is_started(program, tmp_path):
    recording = TimerRecording(program).spend("blocked-io", 1, 401, *IN_NEST).compute(401, 1001, *REGION)
    recording.thread(101, 401, 1001).compute(401, 801, *REGION, tid=101)
    recording.spend("blocked-lock", 801, 1001, "libgomp.so.1", tid=101)
    store = analysed(tmp_path, recording.end(1000))
    assert wall_ms(store) == {"compute": 500, "io": 200, "openmp": 300}
    assert by("kind", store, "verdict")["io"]["share_pct"] == approx(40)


def test_short_threads_count_as_many_as_run_at_once(program, tmp_path):
    """Only every second one has a sample, and that stands for both."""
    recording = TimerRecording(program).compute(1, 201, "in_setup").spend("blocked-lock", 201, 1001, *IN_MAIN)
    for step in range(200):
        begin = 201 + 4 * step
        for side in range(2):
            recording.thread(1000 + 2 * step + side, begin, begin + 4)
            if step % 2:
                recording.compute(begin - 4, begin + 4, "in_triad", tid=1000 + 2 * step + side, period_ms=8)
    store = analysed(tmp_path, recording.end(1000))
    assert wall_ms(store) == {"compute": 900, "idle": 100}
    assert table(store, "runs")[0]["threads"] == 2
    assert len({row["track"] for row in table(store, "timeline")}) == 3
    assert by("function", store, "loops")["triad"]["elapsed_pct"] == approx(80)


def test_a_driver_fills_the_gaps_between_its_workers(program, tmp_path):
    recording = TimerRecording(program).compute(1, 201, "in_setup").spend("blocked-lock", 201, 1001, *IN_MAIN)
    for step in range(80):
        begin = 201 + 10 * step
        recording.thread(1000 + step, begin, begin + 8).compute(begin, begin + 8, "in_triad", tid=1000 + step)
    store = analysed(tmp_path, recording.end(1000))
    assert wall_ms(store) == {"compute": 840, "locks": 160}
    assert by("function", store, "functions")["main"]["blocked_s"] == approx(0.16)


def test_threads_that_hold_the_rank_up_by_stalling_work_and_a_watchdog_does_not(program, tmp_path):
    readers = TimerRecording(program).compute(1, 101, "in_setup").spend("blocked-lock", 101, 1001, *IN_MAIN)
    for tid in (101, 102):
        readers.thread(tid, 101, 1001).spend("blocked-io", 101, 1001, *IN_NEST, tid=tid)
    store = analysed(tmp_path / "readers", readers.end(1000))
    assert wall_ms(store) == {"compute": 50, "io": 900, "idle": 50}

    watched = TimerRecording(program).compute(1, 301, *TRIAD).spend("blocked-sleep", 301, 1001, *IN_MAIN)
    watched.thread(101, 1, 1001).spend("blocked-io", 1, 1001, *IN_NEST, tid=101)
    assert wall_ms(analysed(tmp_path / "watched", watched.end(1000))) == {"compute": 300, "sleep": 700}

    asleep = TimerRecording(program).spend("blocked-sleep", 1, 1001, *IN_MAIN)
    assert wall_ms(analysed(tmp_path / "asleep", asleep.end(1000))) == {"sleep": 1000}


def test_ranks_differ_in_start_and_in_work(program, tmp_path):
    first = TimerRecording(program).compute(1, 301, *TRIAD).spend("system-call", 301, 1001, *IN_MPI)
    second = TimerRecording(program, pid=200).compute(1, 501, *TRIAD).spend("system-call", 501, 801, *IN_MPI)
    store = analysed(tmp_path, first.end(1000), second.end(800))
    assert wall_ms(store) == {"compute": 400, "mpi": 500, "idle": 100}
    verdict = by("kind", store, "verdict")
    assert [(verdict[kind]["place"].split(",")[0], verdict[kind]["share_pct"])
            for kind in ("communication", "rank_imbalance")] == [("main", approx(30)), ("triad", approx(20))]
    parallel = tmp_path / "parallel.h5"
    headroom("analyze", tmp_path / "run", "-o", parallel, ranks=2)
    for name in ("wall_time", "wall_places", "top_down"):
        assert table(parallel, name) == table(store, name)


def test_a_recording_of_user_mode_has_what_it_measured(program, tmp_path):
    recording = Recording(program).sample(600, *TRIAD).off_cpu(700, 900, preempted=False)
    store = analysed(tmp_path, recording.off_cpu(900, 950, preempted=True).end(1000))
    assert [(row["kind"], row["seconds"]) for row in table(store, "wall_time")] == [
        ("compute", approx(0.6)), ("kernel", approx(0.15)), ("preempted", approx(0.05)),
        ("unknown", approx(0.2))]
    assert {(row["kernel_s"], row["blocked_s"]) for row in table(store, "functions")} == {(None, None)}


def test_lost_time_names_the_function_that_writes(program, tmp_path):
    one_of_each(program).write(tmp_path / "a" / "rank0.data")
    for rank in range(2):
        one_of_each(program, io_ms=800).write(tmp_path / "b" / f"rank{rank}.data")
    store = analyze(tmp_path, tmp_path / "a", tmp_path / "b", "--weak")
    assert [(row["kind"], row["part"], row["lost_s"]) for row in table(store, "lost_time")] == [
        ("io", "I/O in nest", approx(0.5)), ("other", "everything else", approx(0, abs=1e-9))]
    mixed = analyze(tmp_path, write_study(program, tmp_path)[0], tmp_path / "b", "--weak")
    parts = by("kind", mixed, "lost_time")
    assert "io" not in parts and parts["other"]["time_s"] == approx(0, abs=1e-9)


def test_sampling_errors_hold_for_unequal_periods(program, tmp_path):
    for name, long_samples in (("a", 4), ("b", 6)):
        recording = TimerRecording(program).compute(1, 401, *TRIAD, period_ms=1)
        recording.compute(401, 401 + 100 * long_samples, *TRIAD, period_ms=100)
        recording.end(1000).write(tmp_path / name / "rank0.data")
    store = analyze(tmp_path, tmp_path / "a", tmp_path / "b")
    margin_s = 3 * math.sqrt(800 * 0.001**2 + 10 * 0.1**2)
    assert [(row["margin_s"], row["change"]) for row in table(store, "differences")] == [
        (approx(margin_s), "noise")] * 2
    assert "only 16 samples" in table(store, "diagnostics", "--run", "r0")[0]["message"]


def test_filters_cut_blocked_time_too(program, tmp_path):
    store = analysed(tmp_path, one_of_each(program), options=("--to", "0.68"))
    assert {row["function"]: row["blocked_s"] for row in table(store, "functions") if row["blocked_s"]} == {
        "main": approx(0.15)}


def test_the_report_starts_with_the_picture(store):
    page = store.with_suffix(".html").read_text()
    assert page.index("<b>30%</b><b>I/O</b>") < page.index("<h2>Verdict")
