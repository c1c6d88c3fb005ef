"""`headroom run`, as an ordinary user."""

import os
import re
import shutil
import signal
import subprocess

import pytest

import harness
from ordinary_user import AS_USER, contents, side_file, wait_until

WORK = "i=0; while [ $((i += 1)) -lt 20000 ]; do :; done"
ANALYSIS = "[analysis]\nweak = true\npredict = [8, 16]\nsearch = '.'\ntarget = 'x86-64-v3'"
CORES = len(set(harness.run(["lscpu", "--parse=SOCKET,CORE"]).stdout.split("Socket,Core")[1].split()))
HAS_TWO_CORES = CORES >= 2 and len(os.sched_getaffinity(0)) == os.cpu_count()


@pytest.fixture
def here(home):
    folder = home.new_folder() / "it's a \"$dir\""
    folder.mkdir()
    folder.chmod(0o777)
    return folder


def run(home, here, text, **options):
    (here / "experiment.toml").write_text(text)
    return home.run(home.headroom, "run", here / "experiment.toml", "-o", here / "out", **options)


def shell_experiment(script, runs):
    return f"command = ['sh', '-c', '{script}', 'sh']\n{runs}"


def run_names(here):
    return [row["name"] for row in harness.table(here / "out" / "results.h5", "runs")]


@pytest.fixture(scope="module")
def demo(home):
    here = home.new_folder()
    text = (harness.ROOT / "configs" / "demo.toml").read_text()
    result = run(home, here, text.replace('["headroom-demo"]', '["headroom-demo", 2000, 30]'))
    return here / "out", result


def test_the_demo_gives_a_report(demo):
    out, result = demo
    assert "analysing on 2 ranks" in result.stderr
    assert result.stderr.endswith(f"the report is {out}/results.html\n")
    runs = harness.table(out / "results.h5", "runs")
    assert [(row["name"], row["ranks"]) for row in runs] == [("1x1", 1), ("1x2", 1), ("2x1", 2)]
    assert "add_repulsion" in (out / "results.html").read_text()
    assert all("correct" in log.read_text() for log in (out / "logs").iterdir())


@pytest.mark.skipif(not HAS_TWO_CORES, reason="needs two cores, and all of the machine")
def test_each_thread_has_a_core_of_its_own(home, here):
    (here / "places.c").write_text("""#include <omp.h>
        int main(void) {
          _Pragma("omp parallel") _Pragma("omp critical") omp_display_affinity("cpus=%A");
        }""")
    harness.run(["gcc", "-fopenmp", "places.c", "-o", "places"], cwd=here)
    run(home, here, "command = ['./places']\nlauncher = 'mpirun'\n"
                    "run = [{ranks = 1, threads = 2}, {ranks = 2, threads = 1}]", status=None)
    logs = list((here / "out" / "logs").glob("[12]x[12]*"))
    assert len(logs) == 2
    for log in logs:
        places = re.findall(r"cpus=([\d,-]+)", log.read_text())
        first, second = (set(re.findall(r"\d+", cpus)) for cpus in places)
        assert not first & second


def test_arguments_environment_and_input_stay_text(home, here):
    (here / "in put").write_text("from the file\n")
    run(home, here, shell_experiment(f'printf "[%s]" "$@" "$V" "$OMP_NUM_THREADS"; cat; pwd; {WORK}', """
launcher = "mpirun"
oversubscribe = true
input = "in put"
[[run]]
name = "a/b $c"
threads = 2
args = ["a b", "it's", '"$HOME"', ":", "--mca", ""]
env = { V = "`id` $x" }
"""))
    printed = (here / "out" / "logs" / "a_b__c.log").read_text().splitlines()[1:]
    assert printed == ["[a b][it's][\"$HOME\"][:][--mca][][`id` $x][2]from the file", str(here)]
    assert run_names(here) == ["a/b $c"]


def test_repetitions_take_turns_and_are_grouped(home, here):
    runs = "repetitions = 2\n[[run]]\nname = 'a'\nargs = 'a'\n[[run]]\nname = 'b'\nargs = 'b'"
    run(home, here, shell_experiment(f"echo $1 >>order; {WORK}", runs))
    assert (here / "order").read_text().split() == ["a", "b", "a", "b"]
    assert run_names(here) == ["a", "a.2", "b", "b.2"]
    assert side_file(here / "out" / "runs" / "b.2")["summary"]["configuration"] == "b"


def test_a_failed_run_is_named_and_only_it_is_repeated(home, here):
    runs = "[[run]]\nname = 'fragile'\nargs = 'mesh'\n[[run]]\nname = 'sound'"
    text = shell_experiment(f"{WORK}; ls $1", runs)
    result = run(home, here, text, status=2)
    assert "run fragile failed with status 2" in result.stderr and "cannot access 'mesh'" in result.stderr
    assert run_names(here) == ["sound"]
    assert "fragile" in (here / "out" / "results.html").read_text()
    sound = contents(here / "out" / "runs" / "sound")
    failed = (here / "out" / "runs" / "fragile" / "rank0.data").read_bytes()

    (here / "mesh").touch()
    assert "recording fragile (1 of 1)" in run(home, here, text).stderr
    assert run_names(here) == ["fragile", "sound"]
    assert contents(here / "out" / "runs" / "sound") == sound
    assert (here / "out" / "failed" / "fragile-1" / "recording" / "rank0.data").read_bytes() == failed


def test_old_recordings_are_neither_overwritten_nor_passed_off_as_new(home, here):
    shutil.copy("/bin/sh", here / "solver")
    text = f"command = ['./solver', '-c', '{WORK}']\n[[run]]\n"
    run(home, here, text)
    recorded = contents(here / "out" / "runs")
    assert "already holds every run" in run(home, here, text, status=2).stderr
    assert "with other settings" in run(home, here, text + "args = 'x'", status=2).stderr
    assert "recording 1x1" not in run(home, here, text + ANALYSIS).stderr
    shutil.copy("/bin/true", here / "solver")
    assert "was rebuilt" in run(home, here, text, status=2).stderr
    assert contents(here / "out" / "runs") == recorded


def test_too_few_cores_stop_it_before_any_run(home, here):
    result = run(home, here, "command = 'touch ran'\n[[run]]\n[[run]]\nranks = 500\nthreads = 4", status=2)
    assert "run '500x4' needs 2000 cores" in result.stderr
    assert not (here / "ran").exists()


def test_oversubscribed_runs_are_called_out(home, here):
    runs = f"oversubscribe = true\n[[run]]\nthreads = {os.cpu_count() + 1}"
    assert "fewer CPUs than threads" in run(home, here, shell_experiment(WORK, runs)).stderr


def test_an_interrupted_study_keeps_others_out_and_then_goes_on(home, here):
    text = shell_experiment(f"{WORK}; [ -e started ] || {{ touch started; exec sleep 60; }}", "[[run]]")
    (here / "experiment.toml").write_text(text)
    first = subprocess.Popen([*AS_USER, home.headroom, "run", "experiment.toml", "-o", "out"], cwd=here,
                             env={**os.environ, **home.environment})
    wait_until((here / "started").exists)
    assert "another headroom" in run(home, here, text, status=2).stderr
    first.terminate()
    assert first.wait(60) == -signal.SIGTERM
    run(home, here, text)
    assert run_names(here) == ["1x1"]


def test_a_dry_run_warns_once_of_what_would_stop_it(tmp_path):
    (tmp_path / "e.toml").write_text('command = ["./absent"]\nrepetitions = 3\n[[run]]\nranks = 9999\n')
    result = harness.headroom("run", tmp_path / "e.toml", "--dry-run")

    assert result.stdout.count("9999 ") == 3
    assert result.stderr.count("is not an executable file") == result.stderr.count("needs 9999 cores") == 1
