"""Signals, full disks and damaged files: nothing hangs, earlier results stay, and the cause is named."""

import contextlib
import gzip
import os
import shutil
import signal
from pathlib import Path

import h5py
import pytest

from harness import HEADROOM, ROOT, analyze, diagnostics, headroom, metrics, run, table
from mishaps import build_library, id_in, processes_in, small_disk, started, with_mishap
from mpi_traces import simulate
from ordinary_user import contents, side_file, wait_until
from perf_data import Recording

STATES = ROOT / "configs" / "views" / "states.cfg"
DEMO = HEADROOM.with_name("headroom-demo")
# Each command that writes: its arguments, and the output that it completes last.
WRITERS = {
    "analyze": (["analyze", "run", "-o", "out/a.h5"], "a.html"),
    "analyze trace": (["analyze", "run.prv", "-o", "out/a.h5"], "a.html"),
    "view": (["view", "run.prv", STATES, "out/a.csv"], "a.csv"),
    "report": (["report", "run.h5", "-o", "out/a.md"], "a.md"),
    "export": (["export", "run.h5", "-o", "out/a.json"], "a.json"),
    "check": (["check", "run.h5", "--baseline", "old.h5", "--junit", "out/a.xml", "--markdown", "out/a.md"],
              "a.md"),
}
# Works until it is stopped, and tells its id once it has been sampled.
SOLVER = "i=0; while :; do [ $((i += 1)) = 30000 ] && echo $$ >started$OMPI_COMM_WORLD_RANK; done"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="module")
def inputs(study, program, tmp_path_factory):
    """Inputs of each kind, and earlier outputs that none of WRITERS would write again as they are."""
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copytree(study[2], folder / "run")
    simulate(1, ranks=4, steps=200, latency=5).write(folder / "run.prv")
    for name, elapsed_ms in (("run", 1000), ("old", 1001)):
        recording = Recording(program).sample(900, "in_triad").end(elapsed_ms).write(folder / "a.data")
        headroom("analyze", recording, "-o", folder / f"{name}.h5")
    headroom("analyze", study[0], "-o", folder / "out" / "a.h5")
    for suffix in ("csv", "md", "json", "xml"):
        (folder / "out" / f"a.{suffix}").touch()
    return folder


@pytest.fixture
def here(inputs, tmp_path):
    return shutil.copytree(inputs, tmp_path / "here")


@contextlib.contextmanager
def leaving_no_trace(folder):
    before = contents(folder)
    yield
    wait_until(lambda: not processes_in(folder))
    assert contents(folder) == before


def hidden_files(folder):
    return [path.name for path in folder.rglob(".*") if path.name != ".launch"]


def messages(errors):
    return [line for line in errors.splitlines() if line.startswith("headroom: error")]


@pytest.mark.parametrize("writer, rank, step", [
    ("analyze", 0, "open run/rank"), ("analyze trace", 1, "open run.prv"), ("view", 2, "open run.prv")])
def test_a_killed_rank_ends_the_others(library, here, writer, rank, step):
    command = ["mpirun", "-np", 3, *with_mishap(library, "hold", step, rank), *WRITERS[writer][0]]
    with leaving_no_trace(here), started(command, here) as job:
        os.kill(id_in(here / "held"), signal.SIGKILL)
        errors = job.communicate(timeout=60)[1]
    assert job.returncode == 128 + signal.SIGKILL
    assert f"rank {rank} " in errors and "signal 9" in errors


@pytest.mark.parametrize("writer", WRITERS)
def test_the_time_limit_while_writing(library, here, writer):
    arguments, last = WRITERS[writer]
    command = [*with_mishap(library, "hold", f"fsync {last}"), *arguments]
    with leaving_no_trace(here), started(command, here) as job:
        os.kill(id_in(here / "held"), signal.SIGTERM)
        [message] = messages(job.communicate(timeout=60)[1])
    assert job.returncode == -signal.SIGTERM and "SIGTERM" in message and "time limit" in message


@pytest.mark.parametrize("writer, step", [("analyze", "fsync a.html"), ("view", "fsync a.csv")])
def test_the_time_limit_of_a_parallel_job(library, here, writer, step):
    command = ["mpirun", "-np", 2, *with_mishap(library, "hold", step), *WRITERS[writer][0]]
    with leaving_no_trace(here), started(command, here) as job:
        os.kill(id_in(here / "held"), signal.SIGTERM)
        [message] = messages(job.communicate(timeout=60)[1])
    assert job.returncode != 0 and "SIGTERM" in message


def test_a_signal_that_is_ignored_stays_ignored(library, here):
    command = ["nohup", *with_mishap(library, "hold", "fsync a.md"), *WRITERS["report"][0]]
    with leaving_no_trace(here), started(command, here) as job:
        id_in(here / "held")
        job.send_signal(signal.SIGHUP)
        job.terminate()
        assert job.wait(60) == -signal.SIGTERM


def test_a_night_that_is_stopped_is_not_in_the_history(library, here):
    arguments = ["check", "run.h5", "--history", "nights"]
    headroom("check", "old.h5", "--history", "nights", cwd=here, status=3)
    command = [*with_mishap(library, "hold", "fsync 000002.h5"), *arguments]
    with leaving_no_trace(here), started(command, here) as job:
        os.kill(id_in(here / "held"), signal.SIGTERM)
        job.wait(60)
    headroom(*arguments, cwd=here, status=3)
    assert sorted(os.listdir(here / "nights")) == ["000001.h5", "000002.h5"]


@pytest.mark.parametrize("sampler", ["perf", "timers"])
@pytest.mark.parametrize("handling, status", [("", -signal.SIGTERM), ("trap 'exit 0' TERM;", 0)])
def test_the_time_limit_while_recording(tmp_path, sampler, handling, status):
    """As Slurm does it, to every process of the job. A solver may write a checkpoint, and exit with 0."""
    command = [HEADROOM, "record", "-o", "run", "--sampler", sampler, "--", "sh", "-c", handling + SOLVER]
    with started(command, tmp_path) as job:
        id_in(tmp_path / "started")
        for process in sorted(processes_in(tmp_path), key=lambda process: process != job.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGTERM)
        errors = job.communicate(timeout=60)[1]
    assert job.returncode == status and "SIGTERM" in errors
    assert not processes_in(tmp_path) and not hidden_files(tmp_path)
    store = analyze(tmp_path, tmp_path / "run")
    assert table(store, "functions") and "status 143" in diagnostics(store)["exit_status"]["message"]


def test_the_program_ends_before_the_recorder_hears_of_the_time_limit(tmp_path):
    command = [HEADROOM, "record", "-o", "run", "--", "sh", "-c", "trap 'exit 0' TERM;" + SOLVER]
    with started(command, tmp_path) as job:
        program = id_in(tmp_path / "started")
        os.kill(job.pid, signal.SIGSTOP)
        wait_until(lambda: ") T " in Path(f"/proc/{job.pid}/stat").read_text())
        for process in (job.pid, program):
            os.kill(process, signal.SIGTERM)
        wait_until(lambda: ") Z " in Path(f"/proc/{program}/stat").read_text())
        os.kill(job.pid, signal.SIGCONT)
        errors = job.communicate(timeout=60)[1]
    assert job.returncode == 0 and "SIGTERM" in errors


@pytest.mark.parametrize("sampler", ["perf", "timers"])
def test_a_killed_recording_does_not_pass_for_a_fast_run(tmp_path, sampler):
    command = [HEADROOM, "record", "-o", "run", "--sampler", sampler, "--", "sh", "-c", SOLVER]
    with started(command, tmp_path) as job:
        id_in(tmp_path / "started")
        job.kill()
    wait_until(lambda: not processes_in(tmp_path))
    store = analyze(tmp_path, tmp_path / "run")
    assert "cut_short" in diagnostics(store) and metrics(store)["elapsed_s"] is None


def test_a_rank_that_is_killed_while_it_is_recorded(tmp_path):
    command = ["mpirun", "-np", 2, HEADROOM, "record", "-o", "run", "--", "sh", "-c", SOLVER]
    with started(command, tmp_path) as job:
        id_in(tmp_path / "started0")
        os.kill(id_in(tmp_path / "started1"), signal.SIGKILL)
        assert job.wait(60) == 128 + signal.SIGKILL
    wait_until(lambda: not processes_in(tmp_path))
    assert side_file(tmp_path / "run", 1)["exit_status"] == 128 + signal.SIGKILL
    message = diagnostics(analyze(tmp_path, tmp_path / "run"))["exit_status"]["message"]
    assert "rank 1 ended with status 137" in message and "rank 0" not in message


ABORTING = """#include <mpi.h>
#include <signal.h>
#include <unistd.h>
static void leave(int signal) { _exit(3); }
int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != 1) signal(SIGTERM, leave);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) MPI_Abort(MPI_COMM_WORLD, 7);
  for (;;) pause();
}"""


def test_the_rank_that_aborts_is_named_and_not_those_that_the_launcher_ends(tmp_path):
    (tmp_path / "aborting.c").write_text(ABORTING)
    run(["mpicc", "aborting.c", "-o", "aborting"], cwd=tmp_path)
    (tmp_path / "study.toml").write_text('command = ["./aborting"]\n[[run]]\nranks = 2\n')
    result = run([HEADROOM, "run", "study.toml", "-o", "out"], cwd=tmp_path, status=2)
    assert "failed with status 7 (rank 1 ended with status 7" in result.stderr
    [recording] = (tmp_path / "out" / "runs").iterdir()
    [message] = [row["message"] for row in table(analyze(tmp_path, recording), "diagnostics")
                 if row["code"] == "exit_status"]
    assert "rank 1 ended with status 7" in message and "rank 0" not in message


def test_the_time_limit_in_the_analysis_of_a_study(library, tmp_path):
    (tmp_path / "study.toml").write_text(f'command = ["{DEMO}", "300", "4"]\n[[run]]\n')
    arguments = ["run", "study.toml", "-o", "out"]
    with started([*with_mishap(library, "hold", "fsync results.html"), *arguments], tmp_path) as job:
        id_in(tmp_path / "held")
        job.terminate()
        assert "SIGTERM" in job.communicate(timeout=60)[1] and job.returncode == -signal.SIGTERM
    assert not processes_in(tmp_path) and not hidden_files(tmp_path)
    assert "keeping 1 of 1 recordings" in headroom(*arguments, cwd=tmp_path).stderr


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as made:
        yield made


@pytest.mark.parametrize("writer, ranks, spare_bytes", [
    *((writer, 1, 0) for writer in WRITERS), ("analyze", 1, 16 << 10), ("view", 2, 0)])
def test_a_full_disk(inputs, disk, writer, ranks, spare_bytes):
    shutil.copytree(inputs, disk.seen, dirs_exist_ok=True)
    disk.fill(spare_bytes)
    before = contents(disk.seen)
    launcher = ["mpirun", "-np", ranks] if ranks > 1 else []
    [message] = messages(run([*disk.enter, *launcher, HEADROOM, *WRITERS[writer][0]], status=2).stderr)
    assert "cannot write out/a." in message and "No space left on device" in message
    assert contents(disk.seen) == before


@pytest.mark.parametrize("writer", WRITERS)
def test_a_network_disk_that_is_found_full_at_the_last_flush(library, here, writer):
    arguments, last = WRITERS[writer]
    with leaving_no_trace(here):
        result = run([*with_mishap(library, "full", f"fsync {last}"), *arguments], cwd=here, status=2)
    assert messages(result.stderr) == [f"headroom: error: cannot write out/{last}: No space left on device"]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_limit_on_the_size_of_files(here, writer):
    with leaving_no_trace(here):
        result = run(["prlimit", "--fsize=20", HEADROOM, *WRITERS[writer][0]], cwd=here, status=2)
    assert "File too large" in result.stderr


def test_a_full_standard_output(here):
    result = run(["sh", "-c", '"$0" show run.h5 >/dev/full', HEADROOM], cwd=here, status=2)
    assert "standard output: No space left on device" in result.stderr


@pytest.mark.parametrize("spare_bytes", [0, 16 << 10, 64 << 10])
@pytest.mark.parametrize("sampler", ["perf", "timers"])
def test_a_recording_that_has_no_room_starts_nothing_and_frees_its_folder(disk, sampler, spare_bytes):
    command = [*disk.enter, HEADROOM, "record", "-o", "run", "--sampler", sampler, "--", "sh", "-c", ":>ran"]
    disk.fill(spare_bytes)
    assert "No space left on device" in run(command, status=2).stderr
    assert [path.name for path in contents(disk.seen)] == ["ballast"]
    disk.clear()
    run(command)


@pytest.mark.parametrize("sampler", ["perf", "timers"])
def test_a_disk_that_fills_up_costs_the_recording_but_not_the_run(disk, tmp_path, sampler):
    script = f"cat /dev/zero >ballast 2>&-; {DEMO} 2000 30 && echo finished"
    result = run([*disk.enter, HEADROOM, "record", "-o", "run", "--sampler", sampler, "--frequency", 4000,
                  "--", "sh", "-c", script], env={"OMP_NUM_THREADS": "1"})
    assert result.stdout.endswith("finished\n") and not hidden_files(disk.seen)
    assert "the recording is incomplete" in result.stderr and "No space left on device" in result.stderr
    store = analyze(tmp_path, shutil.copytree(disk.seen / "run", tmp_path / "run"))
    assert "cut_short" in diagnostics(store) and metrics(store)["elapsed_s"] is None


def test_a_study_on_a_full_disk_goes_on_once_there_is_room(disk):
    script = f"[ -e filled ] || {{ :>filled; cat /dev/zero >ballast; }}; {DEMO} 300 4"
    (disk.seen / "study.toml").write_text(f'command = ["sh", "-c", "{script}"]\n[[run]]\n')
    command = [*disk.enter, HEADROOM, "run", "study.toml", "-o", "out"]
    assert "No space left on device" in run(command, status=2).stderr
    assert not hidden_files(disk.seen)
    disk.clear()
    run(command)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_reader_keeps_the_output_that_it_has_open(here, writer):
    arguments, last = WRITERS[writer]
    output = here / "out" / last
    before = output.read_bytes()
    with h5py.File(here / "out" / "a.h5") as store, open(output, "rb") as reader:  # HDF5 takes a lock
        headroom(*arguments, cwd=here)
        assert reader.read() == before != output.read_bytes()
        assert store["runs/name"].asstr()[0] == "1x1"


def test_a_store_that_another_program_has_locked_can_be_read(here):
    with h5py.File(here / "run.h5", "r+"):
        headroom(*WRITERS["report"][0], cwd=here)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_private_output_stays_private(here, writer):
    arguments, last = WRITERS[writer]
    (here / "out" / last).chmod(0o600)
    headroom(*arguments, cwd=here)
    assert (here / "out" / last).stat().st_mode & 0o777 == 0o600


@pytest.fixture
def users_folder(home, inputs):
    """Root reads every file, so these tests run as an ordinary user."""
    folder = home.new_folder()
    shutil.copytree(inputs, folder, dirs_exist_ok=True)
    shutil.copy(STATES, folder)
    run(["chmod", "-R", "a+rwX", folder])
    return folder


DAMAGES = {
    "unreadable": (lambda path: path.chmod(0), "Permission denied"),
    "empty": (lambda path: path.write_text(""), "is empty"),
    "cut off": (lambda path: os.truncate(path, 30), ""),
    "wrong format": (lambda path: path.write_text("<html>Not found</html>\n" * 9), "expected"),
}


def refusal(home, folder, *arguments):
    earlier = contents(folder / "out")
    [message] = messages(home.run(home.headroom, *arguments, cwd=folder, status=2, timeout=60).stderr)
    assert contents(folder / "out") == earlier
    return message


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("good", ["run.prv", "run.prv.gz", "run.h5"])
def test_a_bad_file_in_a_folder_of_runs_is_not_passed_over(home, users_folder, good, damage):
    """The next one would become the reference."""
    here = users_folder
    (here / "run.prv.gz").write_bytes(gzip.compress((here / "run.prv").read_bytes()))
    (here / "runs").mkdir()
    bad, *_ = [shutil.copy(here / good, here / "runs" / f"{start}{good}") for start in ("first", "second")]
    spoil, cause = DAMAGES[damage]
    spoil(bad)
    for runs in (["runs"], [good, f"runs/{bad.name}"]):
        message = refusal(home, here, "analyze", *runs, "-o", "out/a.h5")
        assert f"runs/{bad.name}" in message and cause in message


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["rank{}.data", "perf.data.70{}"])
def test_a_bad_file_among_ranks_is_named_and_costs_the_balance(home, users_folder, name, damage):
    here = users_folder
    for rank in range(4):
        (here / "run" / f"rank{rank}.data").rename(here / "run" / name.format(rank))
    DAMAGES[damage][0](here / "run" / name.format(1))
    home.run(home.headroom, *WRITERS["analyze"][0], cwd=here)
    assert name.format(1) in diagnostics(here / "out" / "a.h5")["damaged_rank_file"]["message"]
    assert metrics(here / "out" / "a.h5")["speedup_balanced"] is None


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_bad_last_rank_still_counts_without_side_files(program, tmp_path, ranks):
    for rank in range(3):
        Recording(program, pid=100 + rank).sample(500, "in_triad").end(500).write(
            tmp_path / "run" / f"rank{rank}.data")
    (tmp_path / "run" / "rank3.data").touch()
    store = analyze(tmp_path, tmp_path / "run", ranks=ranks)
    assert [row["ranks"] for row in table(store, "runs")] == [4]
    assert metrics(store)["speedup_balanced"] is None


def test_an_empty_file_among_ranks_that_are_named_after_hosts(home, users_folder):
    folder = users_folder / "run"
    (folder / "output.data").touch()
    home.run(home.headroom, *WRITERS["analyze"][0], cwd=users_folder)
    assert "damaged_rank_file" not in diagnostics(users_folder / "out" / "a.h5")
    (folder / "output.data").write_text("1 2 3\n")
    for rank, host in enumerate(["ash", "birch", "cedar", "elm"]):
        (folder / f"rank{rank}.data").rename(folder / f"{host}.data")
    (folder / "birch.data").write_text("")
    home.run(home.headroom, *WRITERS["analyze"][0], cwd=users_folder)
    message = diagnostics(users_folder / "out" / "a.h5")["damaged_rank_file"]["message"]
    assert "birch.data" in message and "output.data" not in message


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("writer, bad", [("view", "run.prv"), ("report", "run.h5"), ("export", "run.h5"),
                                         ("check", "run.h5"), ("check", "old.h5")])
def test_a_bad_input_of_the_other_commands_is_named(home, users_folder, writer, bad, damage):
    spoil, cause = DAMAGES[damage]
    spoil(users_folder / bad)
    arguments = [STATES.name if word == STATES else word for word in WRITERS[writer][0]]
    message = refusal(home, users_folder, *arguments)
    assert bad in message and (cause in message or "expected a Paraver trace" in message)


def test_a_closed_folder_among_runs_is_named(home, users_folder):
    closed = shutil.copytree(users_folder / "run", users_folder / "runs" / "closed")
    shutil.copytree(users_folder / "run", users_folder / "runs" / "open")
    closed.chmod(0)
    message = refusal(home, users_folder, "analyze", "runs", "-o", "out/a.h5")
    closed.chmod(0o700)
    assert message.endswith("cannot read runs/closed: Permission denied")


def test_an_output_that_cannot_be_written_is_refused_before_the_work(home, users_folder):
    (users_folder / "out").chmod(0o555)
    message = refusal(home, users_folder, "analyze", "absent", "-o", "out/a.h5")
    (users_folder / "out").chmod(0o755)
    assert message.endswith("cannot write out/a.h5: Permission denied")


@pytest.mark.parametrize("sampler", ["perf", "timers"])
def test_a_binary_that_was_rebuilt_since_the_recording(tmp_path, sampler):
    def build(name):
        source = f"void {name}(void) {{ for (volatile int i = 0; i < 1e8; ++i); }} int main() {{ {name}(); }}"
        (tmp_path / "solver.c").write_text(source)
        run(["gcc", "-g", "-Wl,--build-id", "solver.c", "-o", "solver"], cwd=tmp_path)

    build("before")
    headroom("record", "-o", "run", "--sampler", sampler, "--no-calibration", "--", "./solver", cwd=tmp_path)
    build("after")
    os.utime(tmp_path / "solver.c", (2**31, 2**31))
    store = analyze(tmp_path, tmp_path / "run")
    assert table(store, "functions")[0]["function"] == "before" and table(store, "sources") == []
    shutil.rmtree(tmp_path / "run" / "binaries")
    store = analyze(tmp_path, tmp_path / "run")
    assert table(store, "functions")[0]["function"] == "[unknown]"
    assert str(tmp_path / "solver") in diagnostics(store)["missing_binary"]["message"]
