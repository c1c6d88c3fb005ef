"""Makes things go wrong at a known moment: holds a process at a step of its work, or fills a disk."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from harness import HEADROOM, MPI_ENVIRONMENT, run
from ordinary_user import IS_ROOT, wait_until


def build_library(folder):
    run(["gcc", "-shared", "-fPIC", Path(__file__).with_suffix(".c"), "-o", folder / "mishaps.so"])
    return folder / "mishaps.so"


def with_mishap(library, mishap, step, rank=None):
    """The words that start headroom so; mishaps.c explains them."""
    return ["env", f"LD_PRELOAD={library}", f"MISHAP={mishap}", f"MISHAP_AT={step}",
            *([] if rank is None else [f"MISHAP_RANK={rank}"]), HEADROOM]


@contextlib.contextmanager
def started(command, folder):
    """A job in the background, with a process group of its own, that does not outlive a failed test."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, cwd=folder, env={**os.environ, **MPI_ENVIRONMENT}, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          start_new_session=True) as job:
        try:
            yield job
        finally:
            job.kill()


def id_in(path):
    """Waits until a process has written its id into the file, and removes that."""
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"))
    process = int(path.read_text())
    path.unlink()
    return process


def processes_in(folder):
    """The ids of the processes whose current folder this is."""
    found = []
    for link in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(link / "cwd") == str(folder):
                found.append(int(link.name))
    return found


class SmallDisk:
    """A file system at `path` for the commands that start with `enter`; the test sees it at `seen`."""

    def __init__(self, path, holder):
        self.path = path
        self.seen = Path(f"/proc/{holder}/root{path}")
        as_owner = [] if IS_ROOT else ["--user", "--preserve-credentials"]
        self.enter = ["nsenter", "--target", holder, "--mount", *as_owner, f"--wd={self.seen}"]

    def fill(self, spare_bytes=0):
        status = os.statvfs(self.seen)
        (self.seen / "ballast").write_bytes(bytes(status.f_bavail * status.f_frsize - spare_bytes))

    def clear(self):
        (self.seen / "ballast").unlink()


@contextlib.contextmanager
def small_disk(path, size="32m"):
    """The mount is in a namespace that ends with its one process, so nothing can be left behind."""
    path.mkdir()
    script = f'mount -t tmpfs -o size={size} none "$0" && echo mounted && exec cat'
    command = ["unshare", "--mount", *([] if IS_ROOT else ["--map-root-user"]), "sh", "-c", script, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "mounted\n":
            pytest.skip("a small disk needs a mount namespace, which this user may not make")
        yield SmallDisk(path, holder.pid)
