"""Runs the built program as a user would."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HEADROOM = Path(os.environ.get("HEADROOM", ROOT / "build" / "headroom"))
GOLDEN = Path(__file__).parent / "golden"

# One node, loopback only, as root or not, with more ranks than cores.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "HWLOC_COMPONENTS": "-gl",  # or MPI_Init looks for an X display
}

# ./bootstrap installs these from Debian, but not from conda-forge.
OPTIONAL_TOOLS = {"clang-19", "clang++-19", "aarch64-linux-gnu-gcc", "mandoc", "modulecmd", "strace",
                  "mpicc.mpich", "mpicxx.mpich", "mpif90.mpich"}


def run(command, status=0, env=None, timeout=300, **options):
    """Runs a command, and checks its exit status unless `status` is None."""
    for tool in OPTIONAL_TOOLS.intersection(map(str, command)):
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")
    result = subprocess.run(
        [str(word) for word in command], env={**os.environ, **MPI_ENVIRONMENT, **(env or {})},
        stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=timeout,
        **options)
    assert status in (None, result.returncode), f"{result.args}\n{result.stdout}\n{result.stderr}"
    return result


def headroom(*arguments, ranks=1, **options):
    launcher = ["mpirun", "-np", ranks] if ranks > 1 else []
    return run([*launcher, HEADROOM, *arguments], **options)


def printed_table(*arguments, **options):
    """The rows that a command prints, as dictionaries."""
    return json.loads(headroom(*arguments, "--format", "json", **options).stdout)


def table(store, name, *options):
    return printed_table("show", store, name, *options)


def analyze(folder, *arguments, **options):
    """Runs `analyze`, and returns the store."""
    store = folder / "results.h5"
    headroom("analyze", *arguments, "-o", store, **options)
    return store


def metrics(store, run="r0"):
    return {row["metric"]: row["value"] for row in table(store, "metrics", "--run", run)}


def diagnostics(store):
    return {row["code"]: row for row in table(store, "diagnostics")}


def corpus(topic):
    """A folder of the reference corpus; skips the test, or the module, without it."""
    folder = Path(os.environ.get("HEADROOM_CORPUS", "")) / topic
    if not os.environ.get("HEADROOM_CORPUS") or not folder.is_dir():
        pytest.skip(f"HEADROOM_CORPUS holds no folder '{topic}'", allow_module_level=True)
    return folder


def assert_golden(name, text):
    """Compares with golden/NAME; HEADROOM_UPDATE_GOLDEN=1 rewrites that file instead."""
    path = GOLDEN / name
    if os.environ.get("HEADROOM_UPDATE_GOLDEN"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert text == path.read_text()
