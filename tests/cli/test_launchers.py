"""The variables by which launchers tell a process its place."""

import subprocess

import pytest

from harness import HEADROOM, analyze, diagnostics, headroom, run, table
from ordinary_user import side_file, wait_until

SRUN_SHELL = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0",
              "SLURM_PTY_PORT": "1234", "SLURM_TASK_PID": "1"}
PMI2 = {"PMI_RANK": "0", "PMI_SIZE": "4"}


def record(folder, *options, **keywords):
    return headroom("record", "-o", folder / "run", "--sampler", "timers", *options, "--", "true", **keywords)


@pytest.mark.parametrize("rank, launch, others, size", [
    ("PALS_RANKID", "PALS_APID", {"PALS_LOCAL_SIZE": "2"}, 0),
    ("PMIX_RANK", "PMIX_NAMESPACE", {}, 0),
    ("ALPS_APP_PE", "ALPS_APP_ID", {}, 0),
    ("JSM_NAMESPACE_RANK", "PMIX_NAMESPACE", {"JSM_NAMESPACE_SIZE": "3"}, 3),
    ("MV2_COMM_WORLD_RANK", "MPIRUN_ID", {"MV2_COMM_WORLD_SIZE": "3"}, 3),
    ("PMI_RANK", "I_MPI_HYDRA_UUID", {"PMI_SIZE": "3"}, 3),
    ("PMI_RANK", "PALS_APID", {"PMI_SIZE": "3"}, 3),
])
def test_the_ranks_of_one_launch_share_a_folder(tmp_path, rank, launch, others, size):
    for number in (1, 0):
        record(tmp_path, env={rank: str(number), launch: "first", **others})
        assert side_file(tmp_path / "run", number)["ranks"] == size
    assert "another launch" in record(tmp_path, env={rank: "2", launch: "second", **others}, status=2).stderr


def test_any_variable_can_hold_the_rank(tmp_path):
    assert "holds no rank" in record(tmp_path, "--rank-variable", "MY_RANK", status=2).stderr
    for rank in ("2", "0"):
        record(tmp_path, "--rank-variable", "MY_RANK", env={"MY_RANK": rank})
    store = analyze(tmp_path, tmp_path / "run")
    assert table(store, "runs")[0]["ranks"] == 3
    assert "rank 1" in diagnostics(store)["missing_ranks"]["message"]


def test_ranks_of_an_unknown_launcher_are_told_the_option(tmp_path):
    with subprocess.Popen([HEADROOM, "record", "-o", "run", "--sampler", "timers", "--", "cat"], cwd=tmp_path,
                          stdin=subprocess.PIPE):
        wait_until((tmp_path / "run" / "rank0.json").exists)
        assert "--rank-variable" in record(tmp_path, status=2).stderr


@pytest.mark.parametrize("variables, ranks", [
    (PMI2, 1),
    ({**PMI2, "PALS_RANKID": "0"}, 1),
    ({"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.7.0"}, 1),
    ({**PMI2, "MPI_LOCALNRANKS": "4"}, 4),
    ({**PMI2, "PMI_SIZE": "2"}, 2),
])
def test_only_a_launcher_makes_ranks_in_the_shell_of_srun(tmp_path, variables, ranks):
    record(tmp_path, env={**SRUN_SHELL, **variables})
    assert side_file(tmp_path / "run")["ranks"] == ranks


@pytest.mark.parametrize("variables", [
    {**SRUN_SHELL, "PMI_RANK": "0", "PMI_SIZE": "2", "MPI_LOCALNRANKS": "2"},
    {**SRUN_SHELL, "PMI_RANK": "1", "PMI_SIZE": "2", "MPI_LOCALNRANKS": "2"},
    {"PALS_RANKID": "0", "PALS_LOCAL_SIZE": "2"},
    {"PALS_RANKID": "1", "PALS_LOCAL_SIZE": "1"},
    {"PALS_RANKID": "1", "PMIX_RANK": "1", "PALS_LOCAL_SIZE": "2"},
])
def test_tasks_that_form_no_mpi_job_do_not_each_analyse(tmp_path, study, variables):
    headroom("analyze", *study, "-o", tmp_path / "results.h5", env=variables, status=2)
    assert not list(tmp_path.iterdir())


def test_pmix_alone_makes_one_analysis(tmp_path, study):
    hidden = ["env", "-u", "OMPI_COMM_WORLD_RANK", "-u", "OMPI_COMM_WORLD_SIZE"]
    shared = run(["mpirun", "-np", 2, *hidden, HEADROOM, "analyze", *study, "-o", "results.h5"], cwd=tmp_path)
    assert (shared.stdout + shared.stderr).count("results.html") == 1
