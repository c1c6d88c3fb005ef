"""`headroom submit` and the sbatch files of jobs/, against a real Slurm."""

import os
import re
import shutil
import xml.etree.ElementTree as ElementTree

import pytest

import harness
import test_recipes
import test_try
from ordinary_user import contents, side_file, wait_until
from slurm_cluster import started_cluster

# Stands in for the site's environment modules, which are an exported shell function too.
MODULE_FUNCTION = {"BASH_FUNC_module%%": '() { export LOADED="$*"; }'}
SMALL_DEMO = [800, 10]
# Like a solver that writes a checkpoint when its time is up, the hanging run then exits with 0.
TROUBLED = """
command = ["sh", "-c", '''
  [ -e mended ] || case $0 in
    crash) exit 3 ;;
    hang) trap 'exit 0' TERM; touch hanging; sleep 600 & wait ;;
  esac
  exec ../headroom-demo 800 10''']
launcher = "srun --mpi=pmix"
run = [{ name = "sound", args = "sound", ranks = 2 }, { name = "crashing", args = "crash" },
       { name = "hanging", args = "hang" }, { name = "greedy", args = "sound", time = TIME }]
slurm = { partition = "short", time = 10 }
"""
STUDY = """
command = ["sh", "-c", 'printf "[%s]" "$@" "$V" "$LOADED"; exec ../../headroom-demo 800 10',
           "sh", "a b", "it's $x"]
env = { V = '"$(id)"' }

[[run]]
threads = 2

[[run]]
ranks = 2

[slurm]
account = "physics"
partition = "short"
time = "00:07:00"
modules = ["gcc/12", "open mpi"]
"""


@pytest.fixture(scope="module")
def cluster(home):
    with started_cluster() as started:
        if int(re.search(r"\d+", started.admin("sinfo", "--noheader", "--format=%Y"))[0]) < 2:
            pytest.skip("the jobs need two cores")
        yield started


def submit(cluster, home, here, text, *options, **more):
    (here / "experiment.toml").write_text(text)
    command = [home.headroom, "submit", "experiment.toml", "-o", "out", *options]
    return cluster.user(home, *command, cwd=here, **more)


def submitted(result):
    return dict(re.findall(r"submitted (.*) as job (\d+)", result.stderr))


def run_shapes(store):
    return [(row["name"], row["ranks"]) for row in harness.table(store, "runs")]


def test_trouble_stops_no_other_run_and_only_it_is_submitted_again(cluster, home):
    here = home.new_folder()
    first = submit(cluster, home, here, TROUBLED.replace("TIME", "999"))
    jobs = submitted(first)
    assert list(jobs) == ["sound", "crashing", "hanging", "the analysis"]
    wait_until((here / "hanging").exists)
    refused = cluster.user(home, home.headroom, "run", "experiment.toml", "-o", "out", cwd=here, status=2)
    assert "still at work" in refused.stderr

    # A limit is at least a minute, and Slurm looks at the limits every 30 s.
    cluster.admin("scontrol", "update", f"JobId={jobs['hanging']}", "EndTime=now+1")
    wait_until(lambda: not cluster.queue(), seconds=180)
    assert "JobState=TIMEOUT" in cluster.job(jobs["hanging"])
    assert run_shapes(here / "out" / "results.h5") == [("sound", 2)]
    report = (here / "out" / "results.html").read_text()
    for name, reason in {"crashing": "status 3", "hanging": "timed out", "greedy": "refused"}.items():
        assert re.search(f"{name}[^<]*{reason}", report)

    sound = contents(here / "out" / "runs" / "sound")
    (here / "mended").touch()
    mended = TROUBLED.replace("TIME", "5")
    second = submit(cluster, home, here, mended, "--wait")
    assert list(submitted(second)) == ["crashing", "hanging", "greedy", "the analysis"]
    assert len(run_shapes(here / "out" / "results.h5")) == 4
    assert "timed out" not in (here / "out" / "results.html").read_text()
    assert contents(here / "out" / "runs" / "sound") == sound
    assert "DUE TO TIME LIMIT" in (here / "out" / "failed" / "hanging-1" / "hanging.log").read_text()
    assert "nothing is missing" in submit(cluster, home, here, mended).stderr


def test_flags_are_tried_in_one_job(cluster, home):
    here = home.new_folder()
    test_try.write_project(here, "command = 'gcc {flags} solver.c -o solver'\nflags = '-O1 -DSWEEPS=500'\n"
                                 "candidates = ['-O2', '-DBROKEN']\ncheck = 'test $SLURM_JOB_ID'\n"
                                 "[slurm]\nlauncher = 'srun --mpi=pmix'")
    result = submit(cluster, home, here, (here / "experiment.toml").read_text(), "--try", "--wait")
    assert len(submitted(result)) == 1 and "set2: the build failed" in result.stdout
    assert test_try.flag_sets(here)["set1"]["check"] == "passed"
    assert (here / "out" / "logs" / "set1.log").read_text().startswith("+ srun ")


@pytest.mark.parametrize("launcher, folder", [
    ("srun --mpi=pmix", "it's \"$a\" %j"), ("mpirun", "b\\c `d` %j")])
def test_a_study_runs_with_the_sites_settings(cluster, home, launcher, folder):
    here = home.new_folder() / folder
    here.mkdir()
    here.chmod(0o777)
    text = f"{STUDY}launcher = '{launcher}'"
    environment = {**MODULE_FUNCTION, "SBATCH_PARTITION": "batch"}
    cluster.admin("scontrol", "update", "PartitionName=short", "State=DOWN")
    jobs = submitted(submit(cluster, home, here, text, env=environment))
    for job in jobs.values():
        assert {"Account=physics", "Partition=short", "TimeLimit=00:07:00"} <= set(cluster.job(job).split())
    assert re.findall(r"afterany:(\d+)", cluster.job(jobs["the analysis"])) == [jobs["1x2"], jobs["2x1"]]
    assert not submitted(submit(cluster, home, here, text, env=environment))

    cluster.admin("scontrol", "update", "PartitionName=short", "State=UP")
    result = submit(cluster, home, here, text, "--wait", env=environment)
    assert not submitted(result)
    assert "analysing on 2 ranks" in result.stdout and "fewer CPUs" not in result.stdout
    out = here / "out"
    assert run_shapes(out / "results.h5") == [("1x2", 1), ("2x1", 2)]
    assert "[a b][it's $x][\"$(id)\"][load gcc/12 open mpi]" in (out / "logs" / "1x2.log").read_text()
    assert side_file(out / "runs" / "2x1", 0)["affinity"] != side_file(out / "runs" / "2x1", 1)["affinity"]


@pytest.mark.parametrize("launcher, options, env", [
    ("srun --mpi=pmix", ["--export=NONE"], {}),
    ("srun --mpi=pmix --export=NONE", [], {"SBATCH_EXPORT": "PATH,HOME", "SRUN_EXPORT_ENV": "NONE"})])
def test_the_variables_reach_the_ranks_whatever_is_exported(cluster, home, launcher, options, env):
    here = home.new_folder()
    text = f"""
        command = ["/bin/sh", "-c", 'echo "[$V $OMP_NUM_THREADS]"; exec ../headroom-demo 800 10']
        launcher = "{launcher}"
        env = {{ V = "a,b c", HWLOC_COMPONENTS = "-gl" }}
        run = [{{ ranks = 2 }}]
        slurm.options = {options}"""
    submit(cluster, home, here, text, "--wait", env=env)
    assert (here / "out" / "logs" / "2x1.log").read_text().count("[a,b c 1]") == 2
    assert (here / "out" / "jobs" / "2x1.cluster").read_text() == "test\n"


def test_a_wrong_partition_is_reported_at_once(cluster, home):
    text = "command = 'true'\n[[run]]\n[slurm]\npartition = 'absent'"
    result = submit(cluster, home, home.new_folder(), text, status=2)
    assert "invalid partition" in result.stderr and not cluster.queue()


def sbatch(cluster, home, here, name, *arguments, **env):
    """Runs one of the scripts to copy, and returns its exit status."""
    script = shutil.copy(harness.ROOT / "jobs" / f"{name}.sbatch", here)
    result = cluster.user(home, "sbatch", "--parsable", f"--output={name}.log", script, *arguments, cwd=here,
                          env={"PATH": f"{home.path}:{os.environ['PATH']}", **env})
    wait_until(lambda: not cluster.queue())
    print((here / f"{name}.log").read_text())
    return int(re.search(r" ExitCode=(\d+)", cluster.job(result.stdout.strip()))[1])


def test_the_scripts_that_record_and_analyse(cluster, home):
    here = home.new_folder()
    program = ["sh", "-c", 'echo "[$OMP_PLACES]"; exec "$@"', "sh", home.demo, *SMALL_DEMO]
    few = "PATH,HWLOC_COMPONENTS"
    assert sbatch(cluster, home, here, "record", "my run", *program, SBATCH_EXPORT=few) == 0
    assert (here / "record.log").read_text().count("[cores]") == 2
    assert sbatch(cluster, home, here, "analyze", "demo=my run", "-o", "results.h5") == 0
    assert run_shapes(here / "results.h5") == [("demo", 2)]


def test_the_scaling_script(cluster, home):
    here = home.new_folder()
    assert sbatch(cluster, home, here, "scaling", "my sweep", home.demo, *SMALL_DEMO) == 0
    assert run_shapes(here / "my sweep" / "results.h5") == [("1x1", 1), ("2x1", 2)]


def test_the_nightly_script_cannot_tell_on_its_first_night(cluster, home):
    here = home.new_folder()
    assert sbatch(cluster, home, here, "nightly", "my nights", home.demo, *SMALL_DEMO) == 3
    [junit] = here.glob("my nights/*/junit.xml")
    assert ElementTree.parse(junit).find(".//testcase") is not None
    assert junit.with_name("summary.md").read_text() and contents(here / "my nights" / "history")


def test_the_manuals_cron_job_mails_the_first_nights_verdict(cluster, home):
    here = home.new_folder()
    test_recipes.write_project(here / "origin", "[slurm]\nlauncher = 'srun --mpi=pmix'")
    environment = {"HOME": str(here), "PATH": f"{home.path}:{os.environ['PATH']}"}
    (here / ".profile").write_text(f"PATH={environment['PATH']}\n")
    commit = home.run("bash", "-ec", "cd origin; git init -q; git add .; git -c user.name=a -c user.email=a "
                      "commit -qm a; git clone -q . ../solver; git rev-parse --short HEAD", cwd=here,
                      env=environment).stdout.strip()
    command = test_recipes.block("crontab").splitlines()[-1].split(maxsplit=5)[5]
    mail = cluster.user(home, "sh", "-c", command, cwd=here, env=environment, status=3).stdout
    assert "2x1 gflops" in mail and "2x1 peak_rss_mb" in mail
    assert harness.table(here / "nights" / "history" / "000001.h5", "entry")[0]["label"] == commit
