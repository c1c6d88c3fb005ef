"""The probe that `record` preloads, as an ordinary user."""

import json
import math
import shutil
import signal
from pathlib import Path

import pytest
from pytest import approx

import harness
from harness import diagnostics, metrics, table
from ordinary_user import side_file

SOURCES = Path(__file__).parent / "probe"
COMPILERS = ["gcc", "clang-19"]
# Waiting threads must leave the cores to those that work.
OPENMP = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", "OMP_CANCELLATION": "true"}


def build(folder, source, *flags, compiler="gcc", name=None):
    output = folder / (name or source)
    harness.run([compiler, "-O1", "-g", "-pthread", SOURCES / f"{source}.c", "-o", output, *flags, "-ldl"])
    return output


def record(home, here, *words, before=(), env=None, **options):
    return home.run(*before, home.headroom, "record", "--no-calibration", "-o", "run", *words, cwd=here,
                    env={**OPENMP, **(env or {})}, **options)


def analysed(here, *options):
    return harness.analyze(here, here / "run", *options)


def by(column, rows):
    return {row[column]: row for row in rows}


def probe_file(here):
    return json.loads((here / "run" / "rank0.probe").read_text())


def region_named(rows, function):
    return next(row for row in rows if row["region"].startswith(function))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_regions_are_timed_as_the_program_times_them(home, here, compiler):
    program = build(here, "regions", "-fopenmp", compiler=compiler)
    printed = record(home, here, "--sampler", "perf", "--", program, 8).stdout
    store = analysed(here)
    regions = table(store, "regions")
    assert len(regions) == 5  # the nested one is not among them
    for name, elapsed_s, ideal_s in map(str.split, printed.splitlines()):
        row = region_named(regions, name)
        assert (row["instances"], row["threads"], row["timed_by"]) == (8, 2, "probe")
        assert row["source"].startswith("regions.c:")
        expected = (float(elapsed_s), float(ideal_s), float(elapsed_s) - float(ideal_s))
        assert (row["elapsed_s"], row["ideal_s"], row["gain_s"]) == approx(expected, abs=0.05 * expected[0])

        def of_region(name):
            return [each for each in table(store, name) if each["region"] == row["region"]]
        usage = of_region("region_usage")
        assert sum(each["elapsed_s"] for each in usage) == approx(row["elapsed_s"])
        work_s = sum(each["threads"] * each["elapsed_s"] for each in usage)
        assert work_s == approx(2 * row["ideal_s"], rel=0.2)
        assert sum(each["instances"] for each in of_region("region_durations")) == 8

    barrier = region_named(table(store, "barriers"), "alternating")
    assert (barrier["source"], barrier["instances"]) == ("regions.c:28", 8)
    assert 0.03 < barrier["wait_s"] < region_named(regions, "alternating")["gain_s"]
    figures = metrics(store)
    assert figures["region_s"] == approx(sum(row["elapsed_s"] for row in regions))
    assert figures["serial_s"] == approx(figures["elapsed_s"] - figures["region_s"])
    assert 1 / figures["speedup_omp_balanced"] == approx(1 - figures["region_gain_s"] / figures["elapsed_s"])


def test_each_rank_has_its_regions_at_any_rank_count(home, here):
    program = build(here, "regions", "-fopenmp")
    words = [home.headroom, "record", "--no-calibration", "-o", "run", "--", program]
    home.run("mpirun", "--bind-to", "none", "-np", 1, *words, 1, ":", "-np", 1, *words, 3,
             cwd=here, env=OPENMP)
    store = analysed(here)
    assert region_named(table(store, "regions"), "uneven")["instances"] == 2
    uneven = [row for row in table(store, "rank_regions") if row["region"].startswith("uneven")]
    assert [(row["rank"], row["instances"]) for row in uneven] == [(0, 1), (1, 3)]
    assert [row["threads"] for row in table(store, "openmp_ranks")] == [2, 2]
    assert {row["rank"] for row in table(store, "region_durations")} == {None, 0, 1}
    assert "Barriers inside regions" in store.with_suffix(".html").read_text()

    harness.headroom("analyze", here / "run", "-o", here / "two.h5", ranks=2)
    for name in ("regions", "rank_regions", "region_usage", "barriers", "waits", "creations"):
        assert table(here / "two.h5", name) == table(store, name)

    (here / "run" / "rank1.probe").write_text('{"format_version": 1, "files": [')
    assert {"damaged_probe_file", "regions_from_samples"} <= diagnostics(analysed(here)).keys()


def test_a_thread_alone_has_nothing_to_gain(home, here):
    record(home, here, "--", build(here, "constructs", "-fopenmp"), env={"OMP_NUM_THREADS": "1"})
    store = analysed(here)
    assert {(row["threads"], row["gain_s"]) for row in table(store, "regions")} == {(1, 0)}
    assert metrics(store)["speedup_omp_balanced"] == 1


def test_the_probes_frames_are_in_no_stack(home, here):
    record(home, here, "--sampler", "perf", "--frequency", 999, "--", home.demo, 2000, 40,
           env={"OMP_NUM_THREADS": "2"})
    store = analysed(here)
    callers = [row for row in table(store, "functions") if row["total_pct"] > row["self_pct"] + 5]
    assert "GOMP_parallel" in {row["function"] for row in callers}
    assert not any("probe" in row["module"] for row in callers)


def test_a_crash_loses_no_region(home, here):
    record(home, here, "--", build(here, "regions", "-fopenmp"), 2, "abort", status=-signal.SIGABRT)
    assert region_named(table(analysed(here), "regions"), "uneven")["instances"] == 2


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-O2", "-fsanitize=address"]), ("gcc", ["-static"]), ("clang-19", [])])
def test_openmp_gives_the_same_results(home, here, compiler, flags):
    program = build(here, "constructs", "-fopenmp", *flags, compiler=compiler)
    environment = {**OPENMP, "ASAN_OPTIONS": "detect_leaks=0"}
    result = record(home, here, "--", program, env=environment)
    assert result.stdout == home.run(program, env=environment).stdout
    assert result.stderr == ""
    assert len(probe_file(here)["regions"]) == (0 if "-static" in flags else 12)


@pytest.mark.parametrize("mode", ["target", "fork"])
def test_regions_that_are_open_at_once_keep_their_own_data(home, here, mode):
    program = build(here, "overlaps", "-fopenmp", "-falign-functions=2048")
    assert record(home, here, "--", program, mode).stdout == "0 wrong\n"


def test_each_opened_library_reaches_its_own_runtime(home, here):
    first = build(here, "constructs", "-fopenmp", "-O2", "-shared", "-fPIC", f"-Wl,-rpath,{here}",
                  name="first.so")
    runtime = Path(harness.run(["gcc", "-print-file-name=libgomp.so.1"]).stdout.strip())
    for original, copy in ((first, "second.so"), (runtime, "libcopy.so.1")):
        (here / copy).write_bytes(original.read_bytes().replace(b"libgomp.so.1", b"libcopy.so.1"))
    command = [build(here, "plugins"), first, here / "second.so"]
    assert record(home, here, "--", *command).stdout == home.run(*command, env=OPENMP).stdout
    regions = probe_file(here)["regions"]
    assert [sum(bin["count"] for _, bin in row["sums"]["instances_by_bin"]) for row in regions] == [2] * 24


def test_a_runtime_that_comes_later_is_found(home, here):
    library = build(here, "constructs", "-fopenmp", "-shared", "-fPIC", compiler="clang-19", name="llvm.so")
    command = [build(here, "plugins"), library]
    assert record(home, here, "--", *command).stdout == home.run(*command, env=OPENMP).stdout
    assert len(probe_file(here)["regions"]) == 12


@pytest.mark.parametrize("variable", ["LD_PRELOAD", "OMP_TOOL_LIBRARIES"])
def test_the_users_own_tool_comes_first(home, here, variable):
    (here / "tool.c").write_text("""#include <stdio.h>
        static int start(void) { puts("the tool runs"); return 1; }
        static void stop(void) {}
        void* ompt_start_tool(void) { static void* tool[3] = {start, stop}; return tool; }""")
    harness.run(["gcc", "-shared", "-fPIC", "tool.c", "-o", "tool.so"], cwd=here)
    program = build(here, "constructs", "-fopenmp", compiler="clang-19")
    assert "the tool runs" in record(home, here, "--", program, env={variable: str(here / "tool.so")}).stdout
    assert probe_file(here)["regions"] == []


@pytest.mark.parametrize("sampler", ["perf", "timers"])
def test_the_programs_habits_are_undisturbed(home, here, sampler):
    record(home, here, "--sampler", sampler, "--", build(here, "habits"))
    store = analysed(here)
    assert {"with_default_actions", "with_signals_blocked", "in_a_coroutine", "in_a_forked_child",
            "after_an_exec"} <= {row["function"] for row in table(store, "functions") if row["samples"] > 0}
    assert sum(row["count"] for row in table(store, "creations") if row["kind"] == "thread") == 402
    assert not {"unseen_threads", "lost_samples", "lost_probe_sums"} & diagnostics(store).keys()


def test_no_probe_leaves_the_environment_alone(home, here):
    assert record(home, here, "--no-probe", "--", "env").stdout == home.run("env", env=OPENMP).stdout
    result = record(home, home.new_folder(), "--no-probe", "--sampler", "timers", "--", "true", status=2)
    assert "needs the probe" in result.stderr


@pytest.mark.parametrize("place", ["lib/headroom", "bin", None])
def test_the_probe_is_found_from_the_program(home, here, place):
    prefix = here / "with: spaces"
    for name, folder in (("headroom", "bin"), ("libheadroom-probe.so", place or "elsewhere")):
        (prefix / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(home.path / name, prefix / folder)
    result = home.run(prefix / "bin" / "headroom", "record", "-o", "run", "--", "sh", "-c", "env true",
                      cwd=here)
    assert result.stderr.count("\n") == result.stderr.count("probe cannot be used") == (not place)
    assert (probe_file(here)["probed_processes"] > 1) == bool(place)


def test_waits_and_creations_have_their_stacks(home, here):
    reading_s, writing_s = map(float, record(home, here, "--", build(here, "waits")).stdout.split())
    store = analysed(here)
    waits, creations = table(store, "waits"), table(store, "creations")
    for caller, seconds in (("read_input", reading_s), ("write_output", writing_s)):
        row = next(row for row in waits if row["callers"].startswith(f"nap <- {caller} <- main"))
        assert (row["function"], row["count"], row["source"]) == ("usleep", 3, "waits.c:19")
        assert row["wait_s"] == approx(seconds, rel=0.25)
    assert [(row["caller"], row["count"]) for row in waits if row["function"] == "pthread_mutex_lock"] == [
        ("take_lock", 3)]
    assert {(row["kind"], row["caller"], row["count"]) for row in creations} == {
        ("thread", "start_holder", 3), ("lock", "make_locks", 1000), ("lock", "main", 1)}
    main = table(store, "threads")[0]
    assert main["waits"] >= 6 and 0.11 < main["wait_s"] < metrics(store)["elapsed_s"]


@pytest.mark.parametrize("sampler", ["perf", "timers"])
def test_tasks_frames_and_pauses(home, here, sampler):
    record(home, here, "--sampler", sampler, "--", build(here, "marks", "-w"), 100000)
    store = analysed(here)
    tasks = by("task", table(store, "itt_tasks"))
    assert {name: row["count"] for name, row in tasks.items()} == {"step": 3, "halo <b>": 3, "tiny": 100000}
    assert 0.03 <= tasks["halo <b>"]["time_s"] <= tasks["step"]["time_s"] - 0.06

    frames = by("domain", table(store, "itt_frames"))
    assert [frames["screen"][speed] for speed in ("slow", "good", "fast")] == [3, 2, 2]
    assert (frames["solver"]["frames"], frames["solver"]["slow"]) == (3, 3)
    assert [(row["from_per_s"], row["frames"]) for row in table(store, "frame_rates")
            if row["domain"] == "screen"] == [(20, 2), (31.25, 1), (40, 1), (80, 1), (100, 1), (200, 1)]

    figures = metrics(store)
    intervals = table(store, "intervals")
    assert len(intervals) <= 5001 and all(0 <= row["begin_s"] <= row["end_s"] for row in intervals)
    pause, step, halo = (next(row for row in intervals if row["name"] == name)
                         for name in ("paused", "step", "halo <b>"))
    assert pause["end_s"] < step["begin_s"] < halo["begin_s"] < halo["end_s"] <= step["end_s"]
    assert step["end_s"] < figures["elapsed_s"] + figures["left_out_s"]
    assert figures["paused_s"] == approx(pause["end_s"] - pause["begin_s"]) and figures["paused_s"] >= 0.1
    functions = by("function", table(store, "functions"))
    assert "while_collecting" in functions and "while_paused" not in functions
    report = store.with_suffix(".html").read_text()
    assert "halo &lt;b&gt;" in report and "halo <b>" not in report and "frames a second" in report


def test_without_perf_timers_find_the_same_shares(home, here):
    result = record(home, here, "--", build(here, "shares"), 1500, before=["env", "PATH=/nowhere"])
    assert result.stderr == ""
    assert side_file(here / "run")["summary"]["sampler"] == "CPU timers"
    store = analysed(here)
    assert not {"truncated_stacks", "cut_short", "missing_binary"} & diagnostics(store).keys()

    functions, loops = by("function", table(store, "functions")), by("function", table(store, "loops"))
    shares = {"sixth": 1 / 6, "third": 1 / 3, "half": 1 / 2}
    samples = sum(functions[name]["samples"] for name in shares)
    for name, share in shares.items():
        assert functions[name]["samples"] / samples == approx(share, abs=5 * math.sqrt(0.25 / samples))
        assert loops[name]["samples"] >= functions[name]["samples"] - 5
    assert functions["main"]["total_pct"] > 90
    figures = metrics(store)
    longest_tick_s = 0.01  # the samples add up to the CPU time to within a tick
    assert figures["system_s"] > 0 and figures["cpu_s"] < figures["elapsed_s"] + longest_tick_s

    script = ["perf", "script", "-f", "-i", here / "run" / "rank0.data", "-F", "ip,sym", "-G"]
    assert harness.run(script).stdout.count(" half") >= functions["half"]["samples"]
