"""`headroom submit` at a site with several clusters, and with a Slurm that does not answer.

Real clusters would need Slurm's database, so stand-ins keep the queues in a file and start no job.
"""

import json
import os
import shutil
import sys

import pytest

import harness
from ordinary_user import IS_ROOT, contents

STAND_IN = """
import json, os, sys
from pathlib import Path
program = Path(sys.argv[0])
queue_file = program.with_name("queue.json")
queue = json.loads(queue_file.read_text())
options = dict(word[2:].replace("cluster=", "clusters=").partition("=")[::2] for word in sys.argv[1:])
own = os.environ.get("OWN_CLUSTER", "login")
named = options.get("clusters") or os.environ.get("SLURM_CLUSTERS")
if program.name == "scontrol":
    print("BatchStartTimeout       = 10 sec\\nClusterName             =", named or own)
elif program.name == "sbatch":
    named = named or os.environ.get("SBATCH_CLUSTERS")
    choice = (named or own).replace("all", "cm4,inter").split(",")
    cluster = choice[len(queue) % len(choice)]
    after = options.get("dependency", "").split(":")[1:]
    if not set(after) <= {job["id"] for job in queue if job["cluster"] == cluster}:
        sys.exit("sbatch: error: Batch job submission failed: Job dependency problem")
    queue.append({"id": str(100 + len(queue)), "cluster": cluster, "after": after, "state": "RUNNING"})
    queue_file.write_text(json.dumps(queue))
    print(queue[-1]["id"] + (f";{cluster}" if named else "") + "\\n3 days of budget are left")
elif "TROUBLE" in os.environ:
    print("squeue: error: Socket timed out on send/recv operation", file=sys.stderr)
    sys.exit(int(os.environ["TROUBLE"]))
else:
    print(f"CLUSTER: {named}" if named else "")
    for job in queue:
        if job["state"] and (named or own) in ("all", job["cluster"]):
            print(f"{job['id']}|{job['state']}|None")
"""


class Site:
    def __init__(self, folder):
        self.folder, self.out, self.bin = folder, folder / "out", folder / "bin"
        self.bin.mkdir()
        for name in ("sbatch", "squeue", "scontrol", "srun"):
            (self.bin / name).write_text(f"#!{sys.executable} -S{STAND_IN}")
            (self.bin / name).chmod(0o755)
        for name in ("env", "timeout", "true"):
            (self.bin / name).symlink_to(shutil.which(name))
        (self.bin / "queue.json").write_text("[]")

    def headroom(self, command="submit", options=(), status=0, **env):
        (self.folder / "study.toml").write_text(
            "command = 'true'\nlauncher = 'srun'\nrun = [{ name = 'a' }, { name = 'b' }]\n"
            f"slurm.options = {json.dumps(options)}")
        return harness.headroom(command, "study.toml", "-o", "out", cwd=self.folder, status=status,
                                env={"PATH": str(self.bin), **env}).stderr

    def start(self, options=(), **env):
        """Submits the study, and leaves what its first job would have written so far."""
        printed = self.headroom(options=options, **env)
        (self.out / "runs" / "a").mkdir(parents=True)
        (self.out / "runs" / "a" / "rank0.data").write_text("being written")
        return printed

    def queue(self):
        return json.loads((self.bin / "queue.json").read_text())

    def end(self, *ids):
        queue = [{**job, "state": None} if job["id"] in ids else job for job in self.queue()]
        (self.bin / "queue.json").write_text(json.dumps(queue))

    def unchanged_by(self, *arguments, **options):
        before = contents(self.out), self.queue()
        printed = self.headroom(*arguments, **options)
        assert (contents(self.out), self.queue()) == before
        return printed


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


CHOICES = [{"options": ["--clusters=cm4"]}, {"options": ["--cluster=cm4"]}, {"SBATCH_CLUSTERS": "cm4"},
           {"SLURM_CLUSTERS": "cm4"}, {"options": ["--clusters=cm4,inter"]}, {"options": ["--clusters=all"]}]


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_jobs_on_another_cluster_are_left_alone(site, choice):
    assert "submitted b as job 101 on cluster cm4" in site.start(**choice)
    assert [(job["cluster"], job["after"]) for job in site.queue()] == [
        ("cm4", []), ("cm4", []), ("cm4", ["100", "101"])]
    assert "a is still in the queue as job 100 on cluster cm4" in site.unchanged_by(**choice)
    assert "still at work" in site.unchanged_by("run", status=2)
    # Version 0.1.0 noted only the ids.
    for note in site.out.glob("jobs/*.cluster"):
        note.unlink()
    assert "a is still in the queue as job 100" in site.unchanged_by()


def test_only_the_dead_job_is_submitted_again_and_to_the_same_cluster(site):
    site.start(SBATCH_CLUSTERS="cm4")
    site.end("100")
    assert "cannot wait for it" in site.unchanged_by(options=["--clusters=inter"], status=2)
    site.headroom()
    assert [(job["cluster"], job["after"]) for job in site.queue()[3:]] == [
        ("cm4", []), ("cm4", ["102", "101", "103"])]
    assert (site.out / "failed" / "a-1" / "recording" / "rank0.data").exists()


def test_no_job_joins_those_whose_cluster_is_not_known(site):
    site.start(SBATCH_CLUSTERS="cm4")
    site.end("100")
    for note in site.out.glob("jobs/*.cluster"):
        note.unlink()
    assert "queue of another cluster" in site.unchanged_by(status=2)
    assert "submitted a as job 103 on cluster cm4" in site.headroom(SBATCH_CLUSTERS="cm4")


@pytest.mark.parametrize("elsewhere", [{"SLURM_CLUSTERS": "cm4"}, {"OWN_CLUSTER": "cm4"}], ids=str)
def test_jobs_are_found_from_a_shell_that_talks_to_another_cluster(site, elsewhere):
    site.start()
    assert "a is still in the queue as job 100" in site.unchanged_by(**elsewhere)


@pytest.mark.parametrize("options", [[], ["--clusters=cm4"]])
@pytest.mark.parametrize("status_of_squeue", ["1", "0"])
def test_a_job_is_not_taken_for_dead_when_squeue_fails(site, options, status_of_squeue):
    site.start(options)
    for command in ("submit", "run"):
        printed = site.unchanged_by(command, options, status=2, TROUBLE=status_of_squeue)
        assert "cannot tell" in printed and "Socket timed out" in printed


def test_without_squeue_only_the_files_can_show_an_end(site):
    site.start()
    (site.bin / "squeue").unlink()
    assert "squeue is not on the PATH" in site.unchanged_by("run", status=2)
    for stem in ("a", "b", "analysis"):
        (site.out / "jobs" / f"{stem}.status").write_text("1\n")
    assert "submitted a as job 103" in site.headroom()


@pytest.mark.skipif(not IS_ROOT, reason="giving a file away needs root")
def test_the_job_of_a_colleague_may_be_hidden(site):
    site.start()
    site.end("100")
    os.chown(site.out / "jobs" / "a.id", 1234, 1234)
    assert "another user submitted it" in site.unchanged_by(status=2)


def test_a_job_whose_id_sbatch_did_not_tell_notes_it_itself(site):
    site.start(["--clusters=cm4"])
    for ending in ("id", "cluster"):
        (site.out / "jobs" / f"a.{ending}").unlink()
    start_of_script = (site.out / "jobs" / "a.sbatch").read_text().partition("\nsrun ")[0]
    harness.run(["bash", "-c", start_of_script], env={"SLURM_JOB_ID": "100", "SLURM_CLUSTER_NAME": "cm4"})
    assert "a is still in the queue as job 100 on cluster cm4" in site.unchanged_by()
