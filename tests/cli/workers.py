"""The programs in node/, and what a recording of workers.c must show."""

from pathlib import Path

from pytest import approx

from harness import run, table

SOURCES = Path(__file__).parent / "node"


def build_workers(folder, *flags, compiler="gcc"):
    run([compiler, "-O1", "-g", "-pthread", SOURCES / "workers.c", "-o", folder / "workers", *flags])
    return folder / "workers"


def build_other_events(folder):
    run(["gcc", "-shared", "-fPIC", SOURCES / "other_events.c", "-o", folder / "other_events.so", "-ldl"])
    return folder / "other_events.so"


def assert_finds_workers(store, printed, missed_s=0.04):
    """Each caller has the CPU time that its thread measured."""
    truth = {name: float(seconds) for name, seconds in map(str.split, printed.splitlines())}
    functions = {row["function"]: row for row in table(store, "functions")}
    assert truth.keys() == {"heavy", "light"}
    assert functions["kernel"]["self_s"] == approx(sum(truth.values()), rel=0.15, abs=missed_s)
    for caller, seconds in truth.items():
        stacks = [row for row in table(store, "stacks")
                  if row["function"] == "kernel" and row["callers"].split(" <- ")[:2] == ["work", caller]]
        assert sum(row["self_s"] for row in stacks) == approx(seconds, rel=0.15, abs=missed_s), caller
        assert not any("truncated" in row["callers"] for row in stacks)
