"""Blocked time at its call path, against the kernel's counts as the program reads them."""

import signal

import pytest
from pytest import approx

from harness import table
from test_probe import COMPILERS, analysed, build, by, record


def measured(home, here, mode, *flags, compiler="gcc", sampler="timers", **options):
    """What the program printed, `blocked_s` by function, and the seconds by kind of wall time."""
    program = build(here, "blocking", "-w", "-fno-optimize-sibling-calls", *flags, compiler=compiler)
    printed = record(home, here, "--sampler", sampler, "--", program, mode, **options).stdout
    store = analysed(here)
    return ({name: float(seconds) for name, seconds in map(str.split, printed.splitlines())},
            {name: row["blocked_s"] for name, row in by("function", table(store, "functions")).items()},
            {row["kind"]: row["seconds"] for row in table(store, "wall_time")})


def test_wrapped_calls(home, here):
    truth, blocked, kinds = measured(home, here, "wrapped", "-O2", "-D_FORTIFY_SOURCE=2")
    assert blocked.get("never_block", 0) < 0.005 and truth.pop("never_block") < 0.05
    assert blocked["short_sleeps"] == approx(truth.pop("short_sleeps"), rel=0.25)
    assert {name: blocked.get(name, 0) for name in truth} == approx(truth, abs=0.015)
    copying_s = 0.1  # of never_block, in the kernel
    assert kinds["io"] == approx(copying_s + sum(truth[name] for name in (
        "read_pipe", "read_stream", "poll_socket", "read_socket")), abs=0.05)
    assert kinds["locks"] == approx(truth["take_lock"] + truth["join"] + truth["call_futex"], abs=0.04)


def test_calls_that_no_wrapper_sees(home, here):
    truth, blocked, kinds = measured(home, here, "unwrapped")
    assert {name: blocked[name] for name in truth} == approx(truth, rel=0.2)
    assert kinds["sleep"] == approx(truth["raw_sleeps"], rel=0.2)


@pytest.mark.parametrize("mode, status, sampler", [
    ("exit", 0, "timers"), ("exit", 0, "perf"), ("kill", -signal.SIGKILL, "timers")])
def test_a_wait_that_never_ends(home, here, mode, status, sampler):
    truth, blocked, _ = measured(home, here, mode, sampler=sampler, status=status)
    assert blocked["never_woken"] == approx(truth["never_woken"], rel=0.15)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_openmp_threads_that_sleep(home, here, compiler):
    truth, blocked, kinds = measured(home, here, "team", "-fopenmp", compiler=compiler)
    assert sum(blocked.values()) == approx(truth["team"], rel=0.15)
    assert 2 * kinds["openmp"] > 0.85 * truth["team"]
    assert kinds["unknown"] < 0.05 * sum(kinds.values())
