"""`headroom record`, as an ordinary user."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import harness
from ordinary_user import AS_USER, IS_ROOT, contents, samples, side_file, wait_until

LIBRARY = "double work(void) { volatile double sum = 0; for (int i = 0; i < N; ++i) sum += i; return sum; }"
# Works until the file `go` appears.
PROGRAM = """
#include <fcntl.h>
#include <unistd.h>
double work(void);
int main(void) {
  for (int i = 0; i < 200; ++i) work();
  usleep(500000);
  creat("started", 0644);
  while (access("go", F_OK)) work();
}
"""
SIGNAL_COUNTER = """
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>
static volatile sig_atomic_t count;
static void note(int signal) { ++count; }
int main(void) {
  signal(SIGUSR1, note);
  creat("started", 0644);
  while (!count) usleep(1000);
  for (int i = 0; i < 500; ++i) usleep(1000);
  return count;
}
"""
# Runs a command with perf_event_open forbidden, as a container's default profile does.
WITHOUT_PERF_EVENTS = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char** argv) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {4, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 1;
  return execvp(argv[1], argv + 1);
}
"""
SPEND_LOCKED_MEMORY = """
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) {
  struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1};
  for (long pages = 1 << 16; pages > 0;) {
    int file = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    if (mmap(0, (pages + 1) * getpagesize(), PROT_READ, MAP_SHARED, file, 0) == MAP_FAILED) pages /= 2;
  }
  return read(0, &event, creat("started", 0644)) < 0;
}
"""


def record(home, here, *command, before=(), **options):
    return home.run(*before, home.headroom, "record", "-o", "run", *command, cwd=here, **options)


def start_recording(home, here, *command, **options):
    words = [*AS_USER, home.headroom, "record", "-o", "run", "--", *command]
    return subprocess.Popen(words, cwd=here, text=True, env={**os.environ, **home.environment},
                            start_new_session=True, **options)


def compile_c(here, name, source, *flags):
    (here / f"{name}.c").write_text(source)
    harness.run(["gcc", "-O1", f"{name}.c", "-o", name, *flags], cwd=here)


def build_id(path):
    return re.search(r"Build ID: (\w+)", harness.run(["readelf", "-n", path]).stdout)[1]


@pytest.fixture(scope="module")
def two_ranks(home):
    here = home.new_folder()
    record(home, here, "--comments", "it's $HOME", "--", home.demo, 2000, 60, before=["mpirun", "-np", 2],
           env={"OMP_SCHEDULE": "static", "API_TOKEN": "hunter2"})
    return here / "run"


def test_each_rank_has_samples_and_stacks(two_ranks):
    assert sorted(path.name for path in two_ranks.iterdir()) == [
        ".launch", "binaries", "rank0.data", "rank0.json", "rank0.mpi", "rank0.probe", "rank1.data",
        "rank1.json", "rank1.mpi", "rank1.probe"]
    for rank in (0, 1):
        events = harness.run(["perf", "evlist", "-f", "-i", two_ranks / f"rank{rank}.data"]).stdout.split()
        assert events[0] == "cpu-timer:u"
        assert sum("add_repulsion" in words[-1] for words in samples(two_ranks, rank)) > 10
        assert (two_ranks / f"rank{rank}.data").stat().st_mode & 0o077 == 0


def test_one_rank_of_the_node_calibrates_it(two_ranks):
    [calibration] = [side["calibration"] for side in (side_file(two_ranks, rank) for rank in (0, 1))
                     if "calibration" in side]
    sizes = [costs["working_set_bytes"] for costs in calibration["costs"]]
    assert sizes == [16384 << step for step in range(len(sizes))] and sizes[-1] >= 16 << 20
    assert calibration["threads"] in (1, 2) and 0.1 < calibration["clock_ghz"] < 10
    assert 0 < calibration["costs"][0]["random_ns"] < calibration["costs"][-1]["random_ns"]


def test_calibration_can_be_turned_off(home, here):
    record(home, here, "--no-calibration", "--", home.demo, 2000, 10)
    assert "calibration" not in side_file(here / "run", 0)


def test_side_file_describes_the_rank(home, two_ranks):
    side = side_file(two_ranks, 1)
    assert (side["rank"], side["ranks"], side["exit_status"], side["host"]) == (1, 2, 0, os.uname().nodename)
    assert side["command"] == [str(home.demo), "2000", "60"]
    summary = side["summary"]
    assert summary["comments"] == "it's $HOME"
    assert summary["environment"] == "OMP_NUM_THREADS=1 OMP_SCHEDULE=static"
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", summary["timestamp"])
    assert os.uname().release in summary["os_version"]
    assert "hunter2" not in str(side) and "" not in summary.values()


def test_sampled_binaries_are_kept_by_build_id(home, two_ranks):
    kept = {path.name for path in (two_ranks / "binaries").iterdir()}
    sampled = {Path(words[-1].strip("()")) for words in samples(two_ranks, fields="ip,dso")}
    identified = [path for path in sampled
                  if path.is_absolute() and "Build ID" in harness.run(["readelf", "-n", path]).stdout]
    assert identified and {build_id(path) for path in identified} <= kept
    assert len(kept) < 40  # Open MPI maps over a hundred
    assert (two_ranks / "binaries" / build_id(home.demo)).read_bytes() == home.demo.read_bytes()


@pytest.mark.parametrize("launcher", [[], ["mpirun", "-np", 2], ["mpirun", "-np", 3]])
def test_another_launch_is_refused_before_its_program_starts(home, two_ranks, launcher):
    before = contents(two_ranks)
    result = record(home, two_ranks.parent, "--", "touch", "ran", before=launcher, status=2)
    assert "never overwritten" in result.stderr
    assert not (two_ranks.parent / "ran").exists()
    assert contents(two_ranks) == before


STEP = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}


@pytest.mark.parametrize("variables, rank, ranks", [
    ({"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, 0, 1),  # a batch script
    ({**STEP, "SLURM_PROCID": "3"}, 3, 4),
    ({**STEP, "SLURM_PTY_PORT": "1234", "SLURM_TASK_PID": "1"}, 0, 1),  # typed into `srun --pty bash`
    ({**STEP, "PMI_RANK": "5", "PMI_SIZE": "8"}, 5, 8),
    ({**STEP, "OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"}, 1, 2),
])
def test_the_innermost_launcher_gives_the_rank(home, here, variables, rank, ranks):
    record(home, here, "--", "true", env=variables)
    assert side_file(here / "run", rank)["ranks"] == ranks


def test_many_ranks_share_little_locked_memory(home, here):
    record(home, here, "--", home.demo, 300, 4, before=["prlimit", "--memlock=65536", "mpirun", "-np", 6])
    assert [side_file(here / "run", rank)["exit_status"] for rank in range(6)] == [0] * 6


def test_streams_status_and_environment_are_the_programs(home, here):
    script = "cat; echo oops >&2; env | grep -c PERF; exit 7"
    process = start_recording(home, here, "sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE)
    assert process.communicate("input\n", timeout=60) == ("input\n0\n", "oops\n")
    assert process.returncode == side_file(here / "run")["exit_status"] == 7


@pytest.mark.parametrize("ending, status", [(signal.SIGTERM, 143), (signal.SIGKILL, None)])
def test_a_signal_ends_the_program_and_leaves_its_samples(home, here, ending, status):
    script = "i=0; while :; do [ $((i += 1)) = 50000 ] && :>started; done"
    process = start_recording(home, here, "sh", "-c", script)
    wait_until((here / "started").exists)
    process.send_signal(ending)
    assert process.wait(60) == -ending
    assert side_file(here / "run").get("exit_status") == status
    assert harness.table(harness.analyze(here, here / "run"), "functions")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_program_gets_a_signal_once(home, here, send):
    compile_c(here, "counter", SIGNAL_COUNTER)
    process = start_recording(home, here, "./counter")
    wait_until((here / "started").exists)
    send(process.pid, signal.SIGUSR1)
    assert process.wait(60) == 1


@pytest.mark.parametrize("link_option", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_rebuild_during_the_run_changes_nothing(home, here, link_option):
    def build(iterations):
        compile_c(here, "libwork.so", LIBRARY, f"-DN={iterations}", "-shared", "-fPIC", link_option)
        compile_c(here, "solver", f"{PROGRAM} int n = {iterations};", "-L.", "-lwork", f"-Wl,-rpath,{here}",
                  link_option)
        return {(here / name).read_bytes() for name in ("libwork.so", "solver")}

    original = build(200000)
    process = start_recording(home, here, "./solver", stderr=subprocess.PIPE)
    wait_until((here / "started").exists)
    rebuilt = build(300000)
    (here / "go").touch()
    assert process.communicate(timeout=60)[1] == ""
    kept = set(contents(here / "run" / "binaries").values())
    assert original <= kept and not rebuilt & kept


def test_a_separate_debug_file_is_kept(home, here):
    compile_c(here, "solver", "int main(void) { return 0; }", "-g", "-Wl,--build-id")
    harness.run(["objcopy", "--only-keep-debug", "solver", "solver.dbg"], cwd=here)
    harness.run(["objcopy", "--strip-all", "--add-gnu-debuglink=solver.dbg", "solver"], cwd=here)
    record(home, here, "--", "./solver")
    kept = here / "run" / "binaries" / f"{build_id(here / 'solver')}.debug"
    assert kept.read_bytes() == (here / "solver.dbg").read_bytes()


def assert_refused(here, result, *phrases):
    assert result.returncode == 2
    assert all(phrase in result.stderr for phrase in phrases), result.stderr
    assert not (here / "ran").exists() and not contents(here / "run")


def test_a_seccomp_filter_is_named(home, here):
    compile_c(here, "confine", WITHOUT_PERF_EVENTS)
    result = record(home, here, "--sampler", "perf", "--", "touch", "ran", before=["./confine"], status=None)
    assert_refused(here, result, "perf events may not be used", "seccomp", "--cap-add PERFMON")
    assert record(home, here, "--", "true", before=["./confine"]).stderr == ""
    compile_c(here, "static", "int main(void) { for (volatile int i = 0; i < 1e8; ++i); }", "-static")
    warning = record(home, home.new_folder(), "--", here / "static", before=[here / "confine"]).stderr
    assert "static takes no probe, and cannot be sampled" in warning and "seccomp" in warning


@pytest.mark.skipif(not IS_ROOT, reason="needs a user whose allowance no other test shares")
def test_spent_locked_memory_is_named(home, here):
    command = ["prlimit", "--memlock=0", "setpriv", "--reuid=60123", home.headroom, "record", "-o"]
    compile_c(here, "spend", SPEND_LOCKED_MEMORY)
    with subprocess.Popen([*command[:4], "./spend"], cwd=here, stdin=subprocess.PIPE):
        wait_until((here / "started").exists)
        result = harness.run([*command, "run", "--sampler", "perf", "--", "touch", "ran"], cwd=here,
                             status=None)
        assert harness.run([*command, "second", "--", "true"], cwd=here).stderr == ""
    assert_refused(here, result, "too little locked memory", "ulimit -l")


@pytest.mark.parametrize("words, phrase", [
    (["--frequency", 10**9, "--", "touch", "ran"], "perf_event_max_sample_rate"),
    (["--frequency", 0, "--", "touch", "ran"], "at least 1"),
    (["--sampler", "gprof", "--", "touch", "ran"], "auto, perf or timers"),
    (["--", "./absent"], "there is no such file"),
    (["--", "absent"], "not on the PATH"),
])
def test_bad_requests_start_nothing(home, here, words, phrase):
    assert_refused(here, record(home, here, *words, status=None), phrase)
