"""Sampling with the kernel's perf events, and what else makes `record` fit for a full node."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx

import harness
from harness import diagnostics, metrics, run, table
from ordinary_user import AS_USER, IS_ROOT, samples, side_file, wait_until
from workers import assert_finds_workers, build_other_events, build_workers

NO_PROGRAMS = ["env", "PATH=/nowhere"]


def record(home, here, *words, before=(), **options):
    return home.run(*before, home.headroom, "record", "-o", "run", "--no-calibration", *words, cwd=here,
                    **options)


def analysed(here):
    return harness.analyze(here, here / "run")


@pytest.mark.parametrize("options", [["--sampler", "perf"], ["--no-probe"]])
def test_threads_are_followed_from_cpu_to_cpu_without_the_perf_program(home, here, options):
    bound = [shutil.which("taskset"), "-c", min(os.sched_getaffinity(0))]
    free = [shutil.which("taskset"), "-c", ",".join(map(str, os.sched_getaffinity(0)))]
    result = record(home, here, *options, "--", *free, build_workers(here), 0.6, "move",
                    before=[*bound, *NO_PROGRAMS])
    assert result.stderr == "" and side_file(here / "run")["summary"]["sampler"] == "perf"
    store = analysed(here)
    assert_finds_workers(store, result.stdout)
    assert sum("kernel" in words for words in samples(here / "run")) > 100
    dump = run(["perf", "script", "-f", "-D", "-i", here / "run" / "rank0.data"]).stdout
    assert "user regs" in dump and "ustack" not in dump


@pytest.mark.parametrize("flag, script", [
    ("-static", None), ("-static-pie", "sleep 0.1; ./workers 0.9; true"), ("-static", "exec ./workers 0.9"),
    ("-pie", "env -u LD_PRELOAD ./workers 0.9; true")])
def test_a_program_that_takes_no_probe_is_noticed(home, here, flag, script):
    program = build_workers(here, flag)
    result = record(home, here, "--", *(["sh", "-c", script] if script else [program, 0.9]))
    assert result.stderr == "" and "perf" in side_file(here / "run")["summary"]["sampler"]
    assert_finds_workers(analysed(here), result.stdout, missed_s=0.08)


USER_KERNEL_SLEEP = """
#include <fcntl.h>
#include <time.h>
#include <unistd.h>
static char zeros[1 << 20];
int main(void) {
  while (clock() < CLOCKS_PER_SEC / 5) for (volatile int spin = 0; spin < 100000; ++spin) continue;
  usleep(50000);
  const int file = open("/dev/zero", O_RDONLY);
  while (clock() < CLOCKS_PER_SEC / 2) read(file, zeros, sizeof zeros);
}"""


@pytest.mark.parametrize("flag, words, sees_waits", [
    ("-pie", ["--sampler", "perf", "--", "./program"], True),
    ("-pie", ["--no-probe", "--", "./program"], False),
    ("-static", ["--", "./program"], False), ("-static", ["--", "sh", "-c", "./program; true"], False)])
def test_time_that_the_sampler_cannot_see_is_not_zero(home, here, flag, words, sees_waits):
    """The program computes for 0.2 s, sleeps for 0.05 s, and is in the kernel for 0.3 s."""
    (here / "program.c").write_text(USER_KERNEL_SLEEP)
    run(["gcc", "-w", flag, "program.c", "-o", "program"], cwd=here)
    record(home, here, *words)
    store = analysed(here)
    wall_s = {row["kind"]: row["seconds"] for row in table(store, "wall_time")}
    assert (metrics(store)["system_s"], wall_s["kernel"]) == approx((0.3, 0.3), abs=0.07)
    assert all(seconds > 0 for kind, seconds in wall_s.items() if kind != "unknown")
    assert ("sleep" in wall_s) == sees_waits
    assert {row["kernel_s"] for name in ("functions", "threads") for row in table(store, name)} == {None}


@pytest.mark.parametrize("summary, has_system_s", [
    ({}, True), ({"sampler": "CPU timers in user mode"}, True), ({"data_limit": "1 MB, reached"}, False)])
def test_the_side_file_of_an_earlier_recording_tells_what_was_sampled(tmp_path, summary, has_system_s):
    folder = shutil.copytree(Path(__file__).parent / "fixtures" / "version-2" / "perf", tmp_path / "run")
    for path in folder.glob("rank*.json"):
        side = json.loads(path.read_text())
        path.write_text(json.dumps(side | {"summary": side["summary"] | summary}))
    store = analysed(tmp_path)
    assert {row["kernel_s"] for row in table(store, "threads")} == {None}
    assert metrics(store)["system_s"] > 0 if has_system_s else metrics(store)["system_s"] is None


def test_a_probed_program_under_one_without_the_probe_is_sampled_once(home, here):
    (here / "wrapper.c").write_text(
        "#include <unistd.h>\nint main(int n, char** words) { usleep(200000); execv(words[1], words + 1); }")
    run(["gcc", "-static", "wrapper.c", "-o", "wrapper"], cwd=here)
    result = record(home, here, "--", "sh", "-c", f"./wrapper {build_workers(here)} 0.6; true")
    assert_finds_workers(analysed(here), result.stdout)


@pytest.mark.skipif(not IS_ROOT, reason="needs a program of another user")
def test_a_setuid_program_is_named(home, here):
    program = build_workers(here)
    os.chown(program, 60124, -1)
    program.chmod(0o4755)
    if os.statvfs(here).f_flag & os.ST_NOSUID:
        pytest.skip("this folder allows no setuid programs")
    result = record(home, here, "--", program, 0.3)
    assert "workers takes no probe, and cannot be sampled" in result.stderr and "setuid" in result.stderr


def test_perf_events_leave_blocked_time_to_the_probe(home, here):
    record(home, here, "--sampler", "perf", "--", "sleep", 0.3)
    blocked = [int(words[0]) for words in samples(here / "run", fields="event,period")
               if words[1].startswith("blocked-sleep")]
    assert sum(blocked) >= 0.29e9


def test_an_attached_process_counts_from_then_on(home, here):
    with subprocess.Popen([*AS_USER, build_workers(here), "60"]) as process:
        tasks = Path(f"/proc/{process.pid}/task")
        wait_until(lambda: sum(int(path.read_text().split()[0]) for path in tasks.glob("*/schedstat")) > 4e8)
        record(home, here, "--attach", process.pid, "--duration", 1)
        process.kill()
    store = analysed(here)
    figures = metrics(store)
    assert figures["elapsed_s"] == approx(1, abs=0.5) and figures["system_s"] < 0.15
    stacks = [row for row in table(store, "stacks") if row["function"] == "kernel"]
    # Now and then a sample has no whole stack, and the store says so.
    whole = [row for row in stacks if row["callers"] != "[truncated stack]"]
    assert sum(row["self_pct"] for row in stacks if row not in whole) < 1
    assert {row["callers"].split(" <- ")[1] for row in whole} == {"heavy", "light"}


def locked_bytes(maps):
    ranges = re.findall(r"^(\w+)-(\w+) .*\[perf_event]", maps, re.MULTILINE)
    return sum(int(end, 16) - int(begin, 16) for begin, end in ranges)


# Like a rank of Open MPI, it has two idle threads.
RANK = """#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static void* idle(void* unused) { pause(); return unused; }
int main(void) {
  pthread_t thread;
  for (int i = 0; i < 2; ++i) pthread_create(&thread, NULL, idle, NULL);
  for (volatile int i = 0; i < 3e7; ++i);
  puts("started"), fflush(stdout), getchar();
}"""


@pytest.mark.skipif(os.sysconf("SC_PAGE_SIZE") != 4096, reason="larger pages lock more")
def test_128_ranks_lock_under_8_mb(home, here):
    (here / "rank.c").write_text(RANK)
    run(["gcc", "-pthread", "rank.c", "-o", "rank"], cwd=here)
    launch = {"PMI_SIZE": "256", "SLURM_STEP_NUM_TASKS": "256", "SLURM_STEP_TASKS_PER_NODE": "128(x2)"}
    command = ["prlimit", "--memlock=65536", *AS_USER, home.headroom, "record", "-o", "run",
               "--sampler", "perf", "--no-calibration", "--", "./rank"]
    with contextlib.ExitStack() as stack:
        ranks = [stack.enter_context(subprocess.Popen(
            command, cwd=here, env={**os.environ, **launch, "PMI_RANK": str(rank), "OMP_NUM_THREADS": "1"},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)) for rank in range(4)]
        assert [rank.stdout.readline() for rank in ranks] == [b"started\n"] * 4
        for rank in ranks:
            assert 32 << 10 < locked_bytes(Path(f"/proc/{rank.pid}/maps").read_text()) <= 8e6 / 128
        assert [rank.communicate(timeout=60)[1] for rank in ranks] == [b""] * 4
    assert metrics(analysed(here))["truncated_stacks_pct"] < 10


@pytest.mark.parametrize("on_node", [
    {"SLURM_STEP_NUM_TASKS": "256", "SLURM_STEP_TASKS_PER_NODE": "1(x256)"}, {"PMI_LOCAL_SIZE": "1"},
    {"FLUX_JOB_SIZE": "256", "FLUX_JOB_NNODES": "256"}])
def test_the_ranks_of_a_node_are_not_overcounted(home, here, on_node):
    script = "while read line; do echo $line; done </proc/$PPID/maps"
    sizes = []
    for folder, variables in (here, {"PMI_RANK": "0", "PMI_SIZE": "256", **on_node}), (home.new_folder(), {}):
        printed = record(home, folder, "--no-probe", "--", "sh", "-c", script,
                         env={**variables, "OMP_NUM_THREADS": "16"}).stdout
        sizes.append(locked_bytes(printed))
    assert sizes[0] == sizes[1] > 0


@pytest.mark.parametrize("sampler", ["auto", "perf"])
@pytest.mark.parametrize("limit", [20, 64])
def test_few_open_files_cost_no_binary(home, here, sampler, limit):
    run(["gcc", "-shared", "-x", "c", "/dev/null", "-o", "lib0.so"], cwd=here)
    for number in range(1, 70):
        shutil.copy(here / "lib0.so", here / f"lib{number}.so")
    program = build_workers(here, "-Wl,--no-as-needed", *here.glob("lib*.so"))
    result = record(home, here, "--sampler", sampler, "--", program, 0.3,
                    before=["prlimit", f"--nofile={limit}"])
    assert all("ulimit -n" in line for line in result.stderr.splitlines()), result.stderr
    program.unlink()
    store = analysed(here)
    assert "missing_binary" not in diagnostics(store)
    assert "kernel" in {row["function"] for row in table(store, "functions")}


def test_the_program_keeps_its_limit_on_open_files(home, here):
    result = record(home, here, "--", "sh", "-c", "ulimit -n", before=["prlimit", "--nofile=50:500"])
    assert result.stdout == "50\n"


def test_cycles_and_instructions_with_software_counters_in_their_place(home, here):
    program = build_workers(here)
    before = ["mpirun", "-np", 2, "env", f"LD_PRELOAD={build_other_events(here)}"]
    printed = record(home, here, "--", program, 0.2, before=before).stdout
    counts = [side_file(here / "run", rank)["counts"] for rank in (0, 1)]
    figures = metrics(analysed(here))
    assert figures["cycles"] == sum(rank["cycles"] for rank in counts)
    assert figures["cycles"] / 1e9 == approx(sum(map(float, printed.split()[1::2])), rel=0.25)
    assert figures["instructions"] == sum(rank["instructions"] for rank in counts) > 100
    assert figures["overall_ipc"] == approx(figures["instructions"] / figures["cycles"])

    side = here / "run" / "rank1.json"
    side.write_text(side.read_text().replace('"counts"', '"x"'))
    assert metrics(analysed(here))["cycles"] is None, "a sum over some of the ranks"
    for options, variables in (["--no-counters"], {}), ([], {"NO_COUNTERS": "1"}):
        folder = home.new_folder()
        record(home, folder, *options, "--", "true", before=before[3:], env=variables)
        assert "counts" not in side_file(folder / "run")


def test_the_recorder_and_the_probe_need_only_the_c_library(home, here):
    alone = [shutil.copy(home.headroom.with_name(name), here)
             for name in ("headroom", "libheadroom-probe.so")]
    needed = set(re.findall(r"NEEDED.*\[(.*?)[.-]", run(["readelf", "-d", *alone]).stdout))
    assert needed <= {"libc", "libm", "libdl", "libpthread", "librt", "ld"}
    assert home.run(alone[0], "record", "-o", "run", "--", "true", cwd=here).stderr == ""
    assert "only 'headroom record' works" in home.run(alone[0], "analyze", "run", status=2).stderr


def test_both_programs_are_found_through_a_link(home, here):
    (here / "link").symlink_to(home.headroom)
    (here / "study.toml").write_text('command = ["true"]\n[[run]]\n')
    printed = home.run(here / "link", "run", "--dry-run", "study.toml", cwd=here).stdout
    assert f"{home.headroom} record" in printed and "headroom-main" not in printed
    main = home.headroom.with_name("headroom-main")
    assert home.run(here / "link", "record", "--help").stdout == home.run(main, "record", "--help").stdout
