"""The probe's timers and unwinder. `perf script` reads the samples; the programs measure their own time."""

import math
import os
import platform
from collections import namedtuple
from pathlib import Path

import pytest
from pytest import approx

import harness
from test_probe import build, record

Sample = namedtuple("Sample", "event seconds functions is_truncated")
TICK_S = 0.01  # the longest that kernels have


def samples_in(here):
    text = harness.run(["perf", "script", "-f", "-i", here / "run" / "rank0.data", "--no-inline",
                        "--max-stack", 2000, "-F", "period,event,ip,sym"]).stdout
    samples = []
    for head, *frames in (block.splitlines() for block in text.strip().split("\n\n")):
        period, event = head.split()
        samples.append(Sample(event.rstrip(":"), int(period) / 1e9, [line.split()[1] for line in frames],
                              frames[-1].split()[0] == "0"))
    return [sample for sample in samples if not sample.event.startswith("blocked")]


def under(samples, function, event=None):
    return [sample for sample in samples if function in sample.functions and event in (None, sample.event)]


def seconds(samples):
    return sum(sample.seconds for sample in samples)


def weighed(home, here, mode, *options, **keywords):
    printed = record(home, here, *options, "--", build(here, "weights"), mode, **keywords).stdout
    return samples_in(here), {name: float(time) for name, time in map(str.split, printed.splitlines())}


def test_stacks_are_whole(home, here):
    plugins = {"first": [], "second": [], "without_tables": ["-O2", "-fno-asynchronous-unwind-tables", "-g0"]}
    libraries = [build(here, "stacks", "-shared", "-fPIC", f"-DPLUGIN={name}", *flags, name=f"{name}.so")
                 for name, flags in plugins.items()]
    record(home, here, "--", build(here, "stacks", "-O2"), *libraries)
    samples = samples_in(here)
    for function, callers in {
            "large_frame": ["main"], "handler": ["raises", "main"], "reads_the_clock": ["main"],
            "coroutine": [], "bottom": ["recurses", "main"], "kernel": ["calls_kernel", "main"],
            "called_by_generated_code": ["generates", "main"],
            **{name: ["enter", "loads", "main"] for name in plugins}}.items():
        found = under(samples, function)
        assert seconds(found) > 0.08 - 4 * TICK_S, function
        for sample in found:
            assert not sample.is_truncated, sample
            assert [name for name in dict.fromkeys(sample.functions) if name in callers] == callers, sample
    assert max(len(sample.functions) for sample in samples) < 300
    lost = under(samples, "lost")
    assert lost and sum(sample.is_truncated for sample in lost) >= len(lost) - 1


def test_kernel_time_is_told_from_user_time(home, here):
    samples, truth = weighed(home, here, "kernel")
    for function, event in (("computes", "cpu-timer:u"), ("copies", "system-call")):
        assert seconds(under(samples, function, event)) == approx(truth[function], rel=0.2)
    assert seconds(under(samples, "touches")) == approx(truth["touches"], rel=0.4)
    assert under(samples, "touches", "page-fault") and not under(samples, "touches", "system-call")
    assert not under(samples, "copies", "page-fault")


@pytest.mark.parametrize("mode", ["threads", "processes"])
def test_short_lives_get_their_share(home, here, mode):
    samples, truth = weighed(home, here, mode)
    found = under(samples, "piece")
    assert seconds(found) == approx(truth["piece"], rel=4 / math.sqrt(len(found)))
    assert not any(sample.is_truncated for sample in found)


def test_time_with_the_signal_blocked_goes_to_no_sample(home, here):
    samples, truth = weighed(home, here, "blocked")
    assert seconds(samples) == approx(truth["computes"], abs=3 * TICK_S)


@pytest.mark.parametrize("frequency", [20, 1999])
def test_the_frequency_sets_the_number_of_samples_and_not_their_sum(home, here, frequency):
    samples, truth = weighed(home, here, "plain", "--frequency", frequency)
    assert seconds(samples) == approx(truth["computes"], rel=0.1, abs=2 / frequency)
    assert len(samples) == approx(frequency * truth["computes"], rel=0.15, abs=2)


@pytest.mark.parametrize("before, options", [
    ([], []), ([], ["--frequency", 1999]), (["setarch", platform.machine(), "--uname-2.6"], [])])
def test_a_program_that_leaves_little_room_is_sampled_and_undisturbed(home, here, before, options):
    program = build(here, "hardships", "-Wl,-z,now")
    record(home, here, *options, "--", program, before=before)
    samples = samples_in(here)
    for function in ("on_a_full_stack", "with_a_small_signal_stack", "on_a_tiny_coroutine",
                     "after_a_bare_reset", "after_a_bare_block", "after_its_own_signal", "after_children",
                     "without_files"):
        found = under(samples, function)
        assert found and not any(sample.is_truncated for sample in found), function
    # An old kernel would send the signal inside system calls, so they are not sampled.
    assert any(sample.event == "system-call" for sample in samples) == (not before)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_program_is_sampled(home, here, sanitizer):
    program = build(here, "weights", f"-fsanitize={sanitizer}")
    # ThreadSanitizer needs addresses that newer kernels' randomisation takes.
    result = record(home, here, "--", "setarch", platform.machine(), "-R", program, "threads",
                    env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert result.stderr == ""
    found = under(samples_in(here), "piece")
    assert len(found) > 20 and sum(sample.is_truncated for sample in found) <= len(found) / 20


@pytest.mark.parametrize("making, is_kept", [
    ("umask 077; echo 1000 10 name > $map", True),
    ("echo 1000 10 name > $map; touch -d yesterday $map", False),
    ("echo 1000 10 name > other; ln -s $PWD/other $map", False), ("mkfifo $map", False)])
def test_only_a_perf_map_of_this_run_is_kept(home, here, making, is_kept):
    script = f"map=/tmp/perf-$$.map; echo $map; rm -f $map; {making}; exec $0 plain"
    original = Path(record(home, here, "--", "sh", "-c", script, build(here, "weights")).stdout.split()[0])
    original.unlink()
    copies = list((here / "run" / "binaries").glob("perf-*.map"))
    assert [(copy.name, copy.read_text(), copy.stat().st_mode & 0o077) for copy in copies] == [
        (original.name.replace("-", f"-{os.uname().nodename}-"), "1000 10 name\n", 0)] * is_kept
