"""Runs the program as an ordinary user, because root is spared most of the limits on perf."""

import contextlib
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import harness

IS_ROOT = os.geteuid() == 0
AS_USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if IS_ROOT else []


class Home:
    """A folder that the user can write, with copies of the programs: the checkout may be closed to them."""

    def __init__(self, path):
        self.path = path
        self.headroom = Path(shutil.copy(harness.HEADROOM, path))
        self.demo = Path(shutil.copy(harness.HEADROOM.with_name("headroom-demo"), path))
        for name in ("headroom-main", "libheadroom-probe.so"):
            shutil.copy(harness.HEADROOM.with_name(name), path)
        self.environment = {**harness.MPI_ENVIRONMENT, "HOME": str(path), "OMP_NUM_THREADS": "1"}

    def new_folder(self):
        folder = Path(tempfile.mkdtemp(dir=self.path))
        folder.chmod(0o777)
        return folder

    def run(self, *command, env=None, cwd=None, **options):
        return harness.run([*AS_USER, *command], env={**self.environment, **(env or {})},
                           cwd=cwd or self.path, **options)


@contextlib.contextmanager
def temporary_home():
    with tempfile.TemporaryDirectory(prefix="headroom-") as path:
        os.chmod(path, 0o777)
        yield Home(Path(path))


def side_file(folder, rank=0):
    return json.loads((folder / f"rank{rank}.json").read_text())


def samples(folder, rank=0, fields="event,tid,ip,sym"):
    """perf's own reading of a rank's samples: a list of words for each."""
    script = ["perf", "script", "-f", "-G", "-i", folder / f"rank{rank}.data", "-F", fields]
    return [line.split() for line in harness.run(script).stdout.splitlines() if line.strip()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
