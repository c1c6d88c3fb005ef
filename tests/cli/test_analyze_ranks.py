"""`analyze` on several ranks, and on earlier stores."""

import re
import shutil

import pytest

from harness import HEADROOM, analyze, headroom, run
from perf_data import Recording


@pytest.fixture(scope="module")
def on_one_rank(study, tmp_path_factory):
    return analyze(tmp_path_factory.mktemp("one"), *study)


@pytest.mark.parametrize("ranks", [2, 5])
def test_store_and_report_are_the_same_bytes_at_any_rank_count(study, on_one_rank, tmp_path, ranks):
    store = analyze(tmp_path, *study, ranks=ranks)
    assert store.read_bytes() == on_one_rank.read_bytes()
    assert store.with_suffix(".html").read_text() == on_one_rank.with_suffix(".html").read_text()


def test_merging_stores_equals_analysing_their_runs_together(study, on_one_rank, tmp_path):
    first = analyze(tmp_path / "first", study[0])
    rest = analyze(tmp_path / "rest", *study[1:], "--weak")
    assert analyze(tmp_path, first, rest).read_bytes() == on_one_rank.read_bytes()
    assert analyze(tmp_path, first, *study[1:], ranks=2).read_bytes() == on_one_rank.read_bytes()


def test_each_rank_reads_only_its_share(program, tmp_path):
    file_bytes = 0
    for rank in range(8):
        recording = Recording(program).sample(60_000, "in_triad").end(9)
        file_bytes = recording.write(tmp_path / "run" / f"rank{rank}.data").stat().st_size
    # The shell's count of bytes read includes those of the child that it has waited for.
    result = run(["mpirun", "-np", 4, "sh", "-c", '"$@" >/dev/null && grep rchar /proc/$$/io', "sh",
                  HEADROOM, "analyze", tmp_path / "run", "-o", tmp_path / "results.h5"])
    files_read = [int(count) / file_bytes for count in re.findall(r"rchar: (\d+)", result.stdout)]
    # Two files a rank, and two passes over each.
    assert files_read == pytest.approx([4] * 4, abs=0.6)


def test_a_failure_on_one_rank_ends_all_with_one_message(study, on_one_rank, tmp_path):
    # The last rank is given a --search folder that does not exist, as on a node that lacks a mount.
    earlier = shutil.copy(on_one_rank, tmp_path / "results.h5")
    command = [HEADROOM, "analyze", *study, "-o", earlier, "--search"]
    result = run(["mpirun", "-np", 2, *command, tmp_path, ":", "-np", 1, *command, tmp_path / "gone"],
                 status=2, timeout=60)
    assert re.findall(r"headroom: .*", result.stderr) == [
        f"headroom: error: --search {tmp_path}/gone: no such folder"]
    assert [path.name for path in tmp_path.iterdir()] == ["results.h5"]
    assert earlier.read_bytes() == on_one_rank.read_bytes()


def test_a_failure_on_all_ranks_is_printed_once(study, tmp_path):
    (tmp_path / "rank0.data").write_bytes(b"PERFILE2")
    for arguments in ([study[0], tmp_path], [study[0], "--search", "gone"], [study[0], "--no-such-option"]):
        result = headroom("analyze", *arguments, "-o", tmp_path / "results.h5", ranks=3, status=2)
        assert result.stderr.count("headroom: ") == 1


def test_tasks_that_are_no_mpi_job_are_refused(study, tmp_path):
    arguments = ["analyze", study[0], "-o", tmp_path / "results.h5"]
    in_step = {"SLURM_PROCID": "0", "SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2"}
    assert "--mpi=pmix" in headroom(*arguments, env=in_step, status=2).stderr
    headroom(*arguments, env={"SLURM_PROCID": "0", "SLURM_NTASKS": "2"})
    headroom(*arguments, env={**in_step, "SLURM_PTY_PORT": "1", "SLURM_TASK_PID": "1"})
