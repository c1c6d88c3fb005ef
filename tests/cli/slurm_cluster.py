"""A real Slurm cluster of one node, in a network namespace that has only loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from ordinary_user import AS_USER, IS_ROOT, wait_until

PROGRAMS = ["slurmctld", "slurmd", "sbatch", "munged", "mungekey", "ip", "unshare", "nsenter"]
CONFIGURATION = """
ClusterName=test
SlurmUser=root
SlurmctldHost={host}(127.0.0.1)
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
EnforcePartLimits=ALL
ReturnToService=2
MailProg=/bin/true
{node} NodeAddr=127.0.0.1
PartitionName=batch Nodes=ALL Default=YES State=UP
PartitionName=short Nodes=ALL MaxTime=30 State=UP
"""


class Cluster:
    def __init__(self, folder, namespace_pid):
        self.folder = folder
        self.enter = ["nsenter", f"--net=/proc/{namespace_pid}/ns/net"]
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}

    def admin(self, *command, **options):
        return harness.run([*self.enter, *command], env=self.environment, **options).stdout

    def user(self, home, *command, env=None, **options):
        environment = {**home.environment, **self.environment, **(env or {})}
        return harness.run([*self.enter, *AS_USER, *command], env=environment, **options)

    def job(self, job_id):
        """What Slurm knows of a job, as one line of Key=value."""
        return self.admin("scontrol", "--oneliner", "show", "job", job_id)

    def queue(self):
        return self.admin("squeue", "--noheader", "--format=%i").split()

    def cancel_all(self):
        if jobs := self.queue():
            self.admin("scancel", *jobs, status=None)
        wait_until(lambda: not self.queue())

    @contextlib.contextmanager
    def daemon(self, *command):
        environment = {**os.environ, **self.environment}
        with open(self.folder / f"{command[0]}.log", "w") as log:
            with running([*self.enter, *command], env=environment, stdout=log, stderr=log):
                yield


@contextlib.contextmanager
def running(command, **options):
    process = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def skip_unless_possible():
    missing = [name for name in PROGRAMS if not shutil.which(name)]
    if not IS_ROOT:
        pytest.skip("starting Slurm needs root")
    if missing:
        pytest.skip(f"starting Slurm needs {', '.join(missing)}")
    if harness.run(["unshare", "--net", "true"], status=None).returncode != 0:
        pytest.skip("starting Slurm needs a network namespace, which this container forbids")


def configure(cluster):
    host = socket.gethostname().split(".")[0]
    node = harness.run(["slurmd", "-C"]).stdout.splitlines()[0]
    text = CONFIGURATION.format(host=host, folder=cluster.folder, node=node)
    (cluster.folder / "slurm.conf").write_text(text)
    for name in ("state", "spool"):
        (cluster.folder / name).mkdir()
    cluster.admin("mungekey", "--create", f"--keyfile={cluster.folder}/munge.key")
    cluster.admin("ip", "link", "set", "lo", "up")
    # With 127.0.0.1 as its only address, the resolver gives Slurm no address at all.
    cluster.admin("ip", "address", "add", "127.0.0.2/8", "dev", "lo")


@contextlib.contextmanager
def started_cluster():
    skip_unless_possible()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp")))
        folder.chmod(0o755)
        holder = stack.enter_context(running(["unshare", "--net", "sleep", "3600"]))
        wait_until(lambda: os.readlink(f"/proc/{holder.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
        cluster = Cluster(folder, holder.pid)
        configure(cluster)
        stack.enter_context(cluster.daemon(
            "munged", "--foreground", f"--socket={folder}/munge.socket", f"--key-file={folder}/munge.key",
            f"--pid-file={folder}/munge.pid", f"--seed-file={folder}/munge.seed"))
        wait_until((folder / "munge.socket").exists)
        stack.enter_context(cluster.daemon("slurmctld", "-D", "-c"))
        stack.enter_context(cluster.daemon("slurmd", "-D"))
        wait_until(lambda: "idle\n" in cluster.admin("sinfo", "--noheader", "--format=%t", status=None))
        stack.callback(cluster.cancel_all)
        yield cluster
