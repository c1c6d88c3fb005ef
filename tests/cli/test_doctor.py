"""`headroom doctor`, as an ordinary user on nodes that lack one thing or another."""

import json
import shutil

import pytest

from test_record import WITHOUT_PERF_EVENTS, compile_c


def doctor(home, *options, real=(), scripts=None, before=(), program=None, status=0):
    """With a PATH of only the `real` programs, the `scripts`, and some basics."""
    folder = home.new_folder()
    for name in ("bash", "env", "timeout", "sleep"):
        (folder / name).symlink_to(shutil.which(name))
    scripts = {name: f'exec {shutil.which(name)} "$@"' for name in real} | (scripts or {})
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    result = home.run(*before, "env", f"PATH={folder}", program or home.headroom, "doctor",
                      "--format", "json", *options, status=status)
    return {row["check"]: row for row in json.loads(result.stdout)}


def statuses(checks):
    return {name: row["status"] for name, row in checks.items()}


def slurm(plugins="pmi2 pmix_v4", sinfo="echo batch; echo short"):
    return {"sbatch": "exit 1", "sinfo": sinfo, "srun": f"echo {plugins} >&2"}


@pytest.fixture
def confined(here):
    compile_c(here, "confine", WITHOUT_PERF_EVENTS)
    return [here / "confine"]


def test_a_healthy_node(home):
    checks = doctor(home, "--ranks", 1, real=["mpirun"], scripts={**slurm(), "ssh": "exit 1"})
    assert checks.pop("counters")["status"] in ("ok", "absent")
    assert statuses(checks) == dict.fromkeys(["probe", "perf events", "locked memory", "MPI", "Slurm"], "ok")
    assert checks["Slurm"]["finding"].endswith("partitions: batch, short")


def test_a_bare_node_still_records(home, confined):
    checks = doctor(home, before=confined)
    assert [statuses(checks)[name] for name in ("probe", "perf events", "counters", "MPI", "Slurm")] == [
        "ok", "limited", "absent", "absent", "absent"]
    assert "take the probe" in checks["perf events"]["finding"]
    assert "seccomp" in checks["perf events"]["remedy"]


def test_without_perf_events_and_the_probe_nothing_records(home, confined):
    folder = home.new_folder()
    alone = [shutil.copy(home.headroom.with_name(name), folder) for name in ("headroom", "headroom-main")]
    checks = doctor(home, program=alone[0], before=confined, status=2)
    assert (checks["perf events"]["status"], checks["probe"]["status"]) == ("broken", "limited")


def test_the_remedy_for_locked_memory_is_enough(home):
    def with_limit(kilobytes):
        limit = ["prlimit", f"--memlock={kilobytes * 1024}"]
        return doctor(home, "--ranks", 16384, before=limit)["locked memory"]

    short = with_limit(16)
    assert short["status"] == "limited"
    needed = int(short["remedy"].split("ulimit -l ")[1].split("'")[0])
    if home.run("prlimit", f"--memlock={needed * 1024}", "true", status=None).returncode != 0:
        pytest.skip("this user may not lock that much")
    assert [with_limit(kilobytes)["status"] for kilobytes in (needed - 1, needed)] == ["limited", "ok"]


@pytest.mark.parametrize("scripts, check, words", [
    ({"mpirun": '[ "$1" = -n ] && shift 2 && "$@" && "$@"'}, "MPI", "does not start headroom on 2 ranks"),
    (slurm(plugins="none pmi2"), "Slurm", "no --mpi=pmix"),
    (slurm(sinfo="echo Unable to contact slurm controller >&2; exit 1"), "Slurm", "Unable to contact")])
def test_launchers_that_will_not_do(home, scripts, check, words):
    row = doctor(home, scripts=scripts)[check]
    assert row["status"] == "limited" and words in row["finding"] and row["remedy"]
