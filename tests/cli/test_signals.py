"""Each signal that is sent to `record` reaches the program once, and ends nothing else."""

import contextlib
import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
from ordinary_user import AS_USER, side_file, wait_until

CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
LAST = signal.SIGRTMAX


@pytest.fixture(scope="module")
def counter(home):
    harness.run(["gcc", "-w", Path(__file__).with_name("signal_counter.c"), "-o", home.path / "counter"])
    return home.path / "counter"


@contextlib.contextmanager
def recording(home, here, *words, before=(), **options):
    command = [*AS_USER, *before, home.headroom, "record", "-o", "run", "--no-calibration", *words]
    options = options or {"start_new_session": True}
    with subprocess.Popen(command, cwd=here, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, **home.environment}, **options) as job:
        try:
            assert next_signal(job) == (0, 0)
            yield job
        except BaseException:
            job.kill()
            raise


def next_signal(job):
    return tuple(map(int, job.stdout.readline().split()))


def queue(process, number, value):
    assert ctypes.CDLL(None).sigqueue(process, number, ctypes.c_void_p(value)) == 0


def received(job, recorder=None):
    """All that the program has got. `record` keeps the order, so a last signal marks the end."""
    queue(recorder or job.pid, LAST, -1)
    got = []
    while (each := next_signal(job)) != (LAST, -1):
        assert each, "the program has ended"
        got.append(each)
    return got


def descendants(process):
    children = [int(word) for word in Path(f"/proc/{process}/task/{process}/children").read_text().split()]
    return children + [each for child in children for each in descendants(child)]


def kill_each(process, number):
    """As Slurm does it."""
    for each in [*descendants(process), process]:
        os.kill(each, number)


def state(process):
    return Path(f"/proc/{process}/stat").read_text().rsplit(")")[-1].split()[0]


@pytest.mark.parametrize("sampler", ["perf", "timers"])
@pytest.mark.parametrize("send", [os.kill, os.killpg, kill_each])
def test_every_signal_arrives_once(home, here, counter, sampler, send):
    # SIGCONT and the signals that suspend wipe each other out. SIGINT ends a perf that it reaches.
    together = sorted(set(CATCHABLE) - {signal.SIGCONT, signal.SIGINT, signal.SIGTERM})
    rounds = [together, [signal.SIGCONT] if send is kill_each else [signal.SIGINT, signal.SIGCONT]]
    with recording(home, here, "--sampler", sampler, "--", counter) as job:
        for numbers in rounds:
            for number in numbers:
                send(job.pid, number)
            assert sorted(received(job)) == [(number, 0) for number in numbers]
        assert job.communicate(timeout=60)[0] == ""
    assert job.returncode == side_file(here / "run")["exit_status"] == 3


def test_real_time_signals_keep_their_count_order_and_value(home, here, counter):
    number = signal.SIGRTMIN + 2
    with recording(home, here, "--", counter) as job:
        for value in range(1, 301):
            queue(job.pid, number, value)
            (os.kill if value % 3 else os.killpg)(job.pid, number)
            time.sleep(0.0005)
        got = received(job)
    assert [value for _, value in got if value] == list(range(1, 301))
    assert got.count((number, 0)) == 300 and len(got) == 600


def test_a_signal_to_the_group_does_not_hide_a_later_one(home, here, counter):
    with recording(home, here, "--", counter) as job:
        for send in (os.killpg, os.kill, os.kill, os.killpg, os.kill):
            send(job.pid, signal.SIGUSR1)
            assert received(job) == [(signal.SIGUSR1, 0)]


def test_a_program_in_a_group_of_its_own_gets_those_of_ours(home, here, counter):
    with recording(home, here, "--", "setsid", counter) as job:
        os.killpg(job.pid, signal.SIGPWR)
        assert received(job) == [(signal.SIGPWR, 0)]


def test_only_the_recorder_goes_by_its_name(home, here, counter):
    """Otherwise `pkill headroom` would pass for a signal to the whole group."""
    with recording(home, here, "--sampler", "timers", "--", counter) as job:
        names = [Path(f"/proc/{each}/{file}").read_text().split("\0")[0].split("/")[-1].strip()
                 for each in descendants(job.pid) for file in ("comm", "cmdline")]
    assert sorted(names) == ["counter", "counter", "signal-witness", "signal-witness"]


def test_a_signal_through_mpirun_arrives_once(home, here, counter):
    with recording(home, here, "--", counter, before=["mpirun", "-np", "1"]) as job:
        for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM):
            job.send_signal(number)
            assert next_signal(job) == (number, 0)
            assert received(job, descendants(job.pid)[0]) == []


def test_signals_after_the_programs_end_change_nothing(home, here, counter):
    with recording(home, here, "--", "sh", "-c", "trap '' PROF; echo 0 0; read line; exit 3") as job:
        job.stdin.close()
        while job.poll() is None:
            job.send_signal(signal.SIGPROF)
            time.sleep(0.0002)
    assert job.returncode == side_file(here / "run")["exit_status"] == 3


@pytest.mark.parametrize("number", [signal.SIGPWR, signal.SIGRTMIN + 1])
def test_an_unhandled_signal_ends_the_program_and_leaves_a_whole_recording(home, here, number):
    with recording(home, here, "--", "sh", "-c", "echo 0 0; read line") as job:
        job.send_signal(number)
        assert job.wait(60) == -number
    assert side_file(here / "run")["exit_status"] == 128 + number


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_recorder_is_suspended_and_resumed_with_its_program(home, here, send):
    with recording(home, here, "--", "sh", "-c", "echo 0 0; read line", preexec_fn=os.setpgrp) as job:
        program = descendants(job.pid)[0]
        send(job.pid, signal.SIGTSTP)
        wait_until(lambda: state(job.pid) == state(program) == "T")
        send(job.pid, signal.SIGCONT)
        job.communicate("\n", timeout=60)
    assert job.returncode == 0
