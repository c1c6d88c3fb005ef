"""The figures of `analyze`, on recordings whose right values are known."""

import h5py
import pytest
from pytest import approx

from harness import analyze, assert_golden, diagnostics, headroom, metrics, printed_table, table
from perf_data import CACHE_MISSES, CYCLES, SOURCE, Program, Recording


@pytest.fixture(scope="module")
def store(study, tmp_path_factory):
    return analyze(tmp_path_factory.mktemp("store"), *study)


def test_runs_count_working_threads_only(store):
    assert [(row["run"], row["name"], row["ranks"], row["threads"]) for row in table(store, "runs")] == [
        ("r0", "1x1", 1, 1), ("r1", "1x2", 1, 2), ("r2", "4x1", 4, 4)]
    assert [(row["tid"], row["is_working"]) for row in table(store, "threads", "--run", "r1")] == [
        (100, 1), (101, 0), (103, 1)]


def test_times_and_coverage(store):
    found = metrics(store)
    expected = {"elapsed_s": 1.1, "profiled_s": 1, "cpu_s": 1, "system_s": 0, "loops_pct": 90,
                "innermost_loops_pct": 85, "user_code_pct": 100, "array_access_pct": 100,
                "speedup_no_runtime": 1, "speedup_balanced": 1, "speedup_flow": 1, "serial_work_s": 0.4}
    assert {name: found[name] for name in expected} == approx(expected)
    assert found["compile_options_pct"] is None


def test_parallel_speedups(store):
    team = metrics(store, "r1")
    assert team["speedup_no_runtime"] == approx(850 / 550)
    assert team["speedup_balanced"] == approx(850 / 500)
    # 150 against 450 ms gains 150 ms, less what sampling noise could explain.
    gain_s = 0.150 * (1 - 300 / 45000) ** 0.5
    assert table(store, "regions", "--run", "r1")[0]["gain_s"] == approx(gain_s)
    assert team["speedup_omp_balanced"] == approx(1 / (1 - gain_s / 0.9))
    assert team["loops80_omp_balanced"] == 1
    ranks = metrics(store, "r2")
    assert ranks["speedup_no_runtime"] == approx(320 / 280)
    assert ranks["speedup_balanced"] == approx(320 / 250)


def test_what_mpi_calls_in_libc_is_mpi_time(store):
    shares = {row["category"]: row["coverage_pct"] for row in table(store, "categories", "--run", "r2")}
    assert shares["mpi"] == approx(100 * 280 / 1280)
    assert shares["system"] == 0


@pytest.mark.parametrize("what_if", ["no_scalar_int", "fp_vector", "full_vector", "fp_only"])
def test_loop_speedups_follow_from_the_loops(store, what_if):
    loops = [loop for loop in table(store, "loops", "--run", "r0") if loop[f"speedup_{what_if}"]]
    saved = sum(loop["coverage_pct"] / 100 * (1 - 1 / loop[f"speedup_{what_if}"]) for loop in loops)
    assert len(loops) >= 2
    assert metrics(store)[f"speedup_{what_if}"] == approx(1 / (1 - saved))


def test_loops_are_exclusive_and_show_their_callees(store, program):
    loops = {int(row["start"], 16): row for row in table(store, "loops", "--run", "r0")}
    figures = ("level", "samples", "callee_pct", "total_pct", "vector_pct")
    found = {name: tuple(loops[program.places[name]][figure] for figure in figures)
             for name in ("in_triad", "in_inner")}
    assert found == {"in_triad": ("single", 600, 0, 60, 0), "in_inner": ("innermost", 250, 0, 25, 100)}
    outer = loops[program.places["in_outer"]]
    assert (outer["level"], outer["coverage_pct"], outer["total_pct"]) == ("outermost", 5, 30)
    [steps] = [loop for loop in loops.values() if loop["function"] == "main"]
    assert (steps["samples"], steps["callee_pct"]) == (0, 90)


def test_strong_and_weak_scaling(store, tmp_path):
    names = ("speedup", "scaled_speedup", "scalability_gap")
    assert [metrics(store, "r2")[name] for name in names] == approx([2.75, 2.75, 4 / 2.75])
    weak = metrics(analyze(tmp_path, store, "--weak"), "r2")
    assert [weak[name] for name in names] == approx([2.75, 11, 1 / 2.75])


@pytest.mark.parametrize("name", ["threads", "categories", "loop_profiles", "matched_functions", "events"])
def test_golden_tables(store, name):
    assert_golden(f"study/{name}.txt", headroom("show", store, name, "--columns", "all").stdout)


def test_the_verdict_ranks_by_gain(store, study, tmp_path):
    of_team = table(analyze(tmp_path, study[1]), "verdict")
    assert {row["kind"] for row in of_team} >= {"balance_region", "serial"}
    verdict = table(store, "verdict")
    assert {row["kind"] for row in verdict} >= {"communication", "rank_imbalance"}
    speedups = [row["speedup"] for row in verdict]
    assert speedups == sorted(speedups, reverse=True)
    assert "solver.s:" in next(row["place"] for row in verdict if row["kind"] == "rank_imbalance")


def test_the_headline_is_printed_and_runs_can_be_named(study, tmp_path):
    rows = printed_table("analyze", f"n=1={study[0]}", f"all={study[0].parent}", "-o", tmp_path / "a.h5")
    assert [row["name"] for row in rows] == ["n=1", "all/1x1", "all/1x2", "all/4x1"]
    assert rows[3]["speedup"] == approx(2.75)


def test_the_store_reads_with_h5py(store):
    with h5py.File(store) as file:
        assert file.attrs["format_version"] == 1
        assert file["functions/function"].asstr()[0] == "triad"
        assert file["functions/self_s"][0] == approx(0.6)
        assert file["functions/self_s"].attrs["unit"] == "s"
        for group in file.values():
            assert len({len(column) for column in group.values()}) == 1
            assert all(column.attrs["description"] for column in group.values())


def test_source_can_be_left_out(store, study, tmp_path):
    assert "    mulsd %xmm0, %xmm1" in [row["text"] for row in table(store, "sources")]
    for run in (study[0], store):
        without = analyze(tmp_path, run, "--no-source")
        assert table(without, "sources") == []
        assert b"    mulsd %xmm0" not in without.read_bytes() + without.with_suffix(".html").read_bytes()


def test_loops_and_functions_match_across_a_rebuild(study, tmp_path):
    moved = "\n" * 11 + SOURCE.replace("    function triad", "    .skip 200\n    function triad")
    rebuilt = Program(tmp_path / "rebuilt", "solver-v2", moved)
    after = Recording(rebuilt).sample(100, "in_triad").sample(700, "in_inner").end(800)
    store = analyze(tmp_path, study[0], after.write(tmp_path / "after.data"))
    for name in ("matched_loops", "matched_functions"):
        matches = {}
        for row in table(store, name):
            matches.setdefault(row["match"], []).append((row["function"], row["samples"]))
        assert [("triad", 600), ("triad", 100)] in matches.values()
        assert [("nest", 250 if name == "matched_loops" else 300), ("nest", 700)] in matches.values()


def test_a_preempted_run_is_marked_and_kept_out_of_the_verdict(program, study, tmp_path):
    crowded = Recording(program).sample(500, "in_triad").sample(4000, "libgomp.so.1", tid=101)
    crowded.sample(3500, "libgomp.so.1").off_cpu(1000, 3000, preempted=True).end(6000)
    store = analyze(tmp_path, study[1], crowded.write(tmp_path / "crowded.data"))
    assert diagnostics(store)["preempted"]["run"] == "r1"
    doubted = {row["metric"] for row in table(store, "metrics", "--run", "r1") if row["doubt"]}
    assert doubted >= {"elapsed_s", "speedup", "scalability_gap", "speedup_balanced"}
    assert {row["run"] for row in table(store, "verdict")} == {"r0"}
    page = store.with_suffix(".html").read_text()
    assert page.index("were preempted") < page.index("<h2>Verdict")


def test_one_recording_around_a_launcher(program, tmp_path):
    launch = Recording(program, pid=50)
    launch.start(50, "mpirun")
    launch.sample(30, "libc.so.6")
    for pid in (61, 60):
        launch.start(pid, "solver", parent=50, time_ms=11)
        launch.sample(pid, "in_triad", time_ms=12).end(110)
    store = analyze(tmp_path, launch.write(tmp_path / "outer.data"))
    assert [(row["rank"], row["samples"]) for row in table(store, "threads")] == [(0, 60), (1, 61)]
    assert table(store, "events")[0]["samples"] == 151
    assert metrics(store)["elapsed_s"] == approx(0.1)


def test_a_sample_is_resolved_by_the_mapping_of_its_time(program, tmp_path):
    recording = Recording(program).sample(7, "in_triad", time_ms=60).sample(3, "in_triad", time_ms=40)
    recording.map(program.address("main") & ~0xFFF, 0, "/nowhere/libplugin.so", "cd" * 20, time_ms=50)
    store = analyze(tmp_path, recording.end(100).write(tmp_path / "remap.data"))
    assert [(row["module"], row["samples"]) for row in table(store, "functions")] == [
        ("libplugin.so", 7), ("solver", 3)]


def test_threads_that_follow_each_other_are_not_a_team(program, tmp_path):
    recording = Recording(program)
    for tid in range(101, 105):
        start_ms = 100 * (tid - 100)
        recording.thread(tid, start_ms, start_ms + 90).sample(90, "in_triad", tid=tid, time_ms=start_ms + 1)
    store = analyze(tmp_path, recording.end(500).write(tmp_path / "pool.data"))
    assert table(store, "runs")[0]["threads"] == 1
    assert metrics(store)["speedup_balanced"] is None


@pytest.mark.parametrize("event, has_speedups", [(CYCLES, True), (CACHE_MISSES, False)])
def test_counters_give_shares_but_no_seconds(program, tmp_path, event, has_speedups):
    recording = Recording(program, event=event).sample(3, "in_triad").sample(1, "in_setup").end(10)
    store = analyze(tmp_path, recording.write(tmp_path / "counter.data"))
    assert [(row["self_pct"], row["self_s"]) for row in table(store, "functions")] == [(75, None), (25, None)]
    found = metrics(store)
    assert (found["cpu_s"], found["elapsed_s"]) == (None, approx(0.01))
    assert (found["speedup_full_vector"] is not None) == has_speedups


def test_without_stacks_there_is_no_time_with_callees(program, tmp_path):
    recording = Recording(program, with_chains=False).sample(3, "in_triad").end(10)
    store = analyze(tmp_path, recording.write(tmp_path / "flat.data"))
    assert table(store, "functions")[0]["total_s"] is None
    assert table(store, "loops")[0]["callee_s"] is None


def test_the_users_category_rules_come_first(study, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[[category]]\nname = "Math"\nfunctions = ["tri*"]\n')
    found = metrics(analyze(tmp_path, study[0], "--rules", rules))
    assert (found["user_code_pct"], found["loops_pct"]) == approx((40, 30))
    rules.write_text('[[category]]\nname = "math"\nfunction = ["tri*"]\n')
    error = headroom("analyze", study[0], "--rules", rules, "-o", tmp_path / "x.h5", status=2).stderr
    assert "rules.toml, line 3" in error


def test_a_busy_progress_thread_is_no_worker(program, tmp_path):
    region = ("in_triad", "region_after_triad")
    team = Recording(program).sample(1000, *region).sample(1000, *region, tid=102)
    team.sample(30, "libmpi.so.40", tid=101).sample(40, "libc.so.6", tid=101)
    store = analyze(tmp_path, team.end(1000).write(tmp_path / "a.data"))
    assert table(store, "runs")[0]["threads"] == 2
    assert (metrics(store)["speedup_balanced"], metrics(store)["speedup_omp_balanced"]) == (1, 1)


def test_a_thread_that_copies_for_an_occasional_message_is_a_worker(program, tmp_path):
    pair = Recording(program).sample(1000, "in_triad").sample(1000, "libc.so.6", tid=101)
    store = analyze(tmp_path, pair.sample(1, "libmpi.so.40", tid=101).end(1001).write(tmp_path / "a.data"))
    assert table(store, "runs")[0]["threads"] == 2


def test_a_recording_of_rank_0_may_hold_a_whole_launch(program, tmp_path):
    launch = Recording(program, pid=50)
    launch.start(50, "mpirun")
    for pid in (60, 61):
        launch.start(pid, "solver", parent=50, time_ms=11)
        launch.sample(50, "in_triad", time_ms=12).end(110)
    launch.write(tmp_path / "run" / "rank0.data")
    assert table(analyze(tmp_path, tmp_path / "run"), "runs")[0]["ranks"] == 2


@pytest.mark.parametrize("spinning_threads, elapsed_ms", [(0, 10_000), (7, 1000)])
def test_a_loops_gain_is_a_share_of_the_wall_time(program, tmp_path, spinning_threads, elapsed_ms):
    recording = Recording(program).sample(1000, "in_triad")
    for tid in range(spinning_threads):
        recording.sample(1000, "libgomp.so.1", tid=200 + tid)
    store = analyze(tmp_path, recording.end(elapsed_ms).write(tmp_path / "a.data"))
    [loop] = table(store, "loops")
    assert loop["elapsed_pct"] == approx(100_000 / elapsed_ms)
