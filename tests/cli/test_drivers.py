"""Threads and processes that prepare or hand out work are no idle workers."""

import sys

import pytest
from pytest import approx

from harness import analyze, metrics, table
from perf_data import Recording
from test_probe import analysed, build, record


def roles(store):
    threads = table(store, "threads")
    return sum(row["is_working"] for row in threads), sum(row["is_driver"] for row in threads)


def compute(recording, from_ms, until_ms, tid=None, place="in_triad"):
    for time_ms in range(from_ms, until_ms):
        recording.sample(1, place, tid=tid, time_ms=time_ms + 1)


@pytest.mark.parametrize("forks", [False, True])
@pytest.mark.parametrize("before, beside, first, second, working, speedup", [
    (40, 0, 500, 500, 2, 1),
    (900, 0, 300, 300, 2, 1),
    (200, 0, 500, 100, 2, 700 / 500),
    (0, 20, 500, 500, 3, 500 / 340),
    (200, 100, 500, 500, 3, 500 / (1300 / 3))])
def test_only_work_at_the_same_time_can_be_balanced(program, tmp_path, forks, before, beside, first, second,
                                                    working, speedup):
    recording = Recording(program)
    begin = 2 + before
    compute(recording, 2, begin + beside)
    for number, length in ((101, first), (102, second)):
        if forks:
            recording.start(number, "solver", parent=100, time_ms=begin)
            compute(recording, begin, begin + length)
            recording.end(begin + length)
        else:
            compute(recording.thread(number, begin, begin + length + 1), begin, begin + length, number)
    recording.pid = 100
    recording.end(begin + first + 2).write(tmp_path / "run" / "perf.data")
    store = analyze(tmp_path, tmp_path / "run" / "perf.data")
    assert roles(store) == (working, 3 - working)
    assert table(store, "runs")[0]["threads"] == working
    assert metrics(store)["speedup_balanced"] == approx(speedup, rel=0.01)
    assert len({row["track"] for row in table(store, "timeline")}) == 3


@pytest.mark.parametrize("place, working", [("in_setup", 2), ("in_triad", 3)])
def test_a_thread_that_wakes_often_hands_out_work_unless_it_runs_the_workers_code(program, tmp_path, place,
                                                                                  working):
    recording = Recording(program)
    for tid in (101, 102):
        compute(recording.thread(tid, 2, 503), 2, 502, tid)
    for time_ms in range(2, 502, 20):
        compute(recording.off_cpu(time_ms + 1, time_ms + 20, False), time_ms, time_ms + 1, place=place)
    recording.end(503).write(tmp_path / "run" / "perf.data")
    assert roles(analyze(tmp_path, tmp_path / "run" / "perf.data")) == (working, 3 - working)


def test_a_thread_that_takes_short_turns_with_its_workers_is_serial_time(program, tmp_path):
    recording = Recording(program)
    for tid in (101, 102):
        recording.thread(tid, 2, 503)
    for time_ms in range(2, 502, 10):
        compute(recording.off_cpu(time_ms + 4, time_ms + 10, False), time_ms, time_ms + 4, place="in_setup")
        for tid in (101, 102):
            compute(recording.off_cpu(time_ms, time_ms + 4, False, tid=tid), time_ms + 4, time_ms + 10, tid)
    recording.end(503).write(tmp_path / "run" / "perf.data")
    store = analyze(tmp_path, tmp_path / "run" / "perf.data")
    assert roles(store) == (2, 1) and metrics(store)["speedup_balanced"] == approx(1)


def test_a_main_thread_that_never_waits_is_no_driver(program, tmp_path):
    recording = Recording(program).thread(101, 2, 2003)
    compute(recording, 2, 2002, place="in_setup")
    for time_ms in range(100, 2000, 100):
        compute(recording, time_ms, time_ms + 5, 101)
    store = analyze(tmp_path, recording.end(2003).write(tmp_path / "perf.data"))
    assert [(row["tid"], row["is_working"]) for row in table(store, "threads")] == [(100, 1), (101, 0)]
    assert metrics(store)["speedup_balanced"] == approx(1)


@pytest.mark.parametrize("kind, sampler", [("threads", "perf"), ("processes", "timers")])
def test_a_recorded_driver(home, here, kind, sampler):
    program = build(here, "drivers")
    record(home, here, "--sampler", sampler, "--", "sh", "-c", f"{program} {kind} 0.1 0 0.3 0.3; true")
    store = analysed(here)
    assert roles(store) == (2, 1)
    assert metrics(store)["speedup_balanced"] < 1.15

    beside = home.new_folder()
    record(home, beside, "--sampler", sampler, "--", program, kind, 0, 0.15, 0.3, 0.3)
    assert roles(analysed(beside)) == (3, 0)


def test_a_pool_of_python(home, here):
    (here / "pool.py").write_text("""import multiprocessing, time
def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(10000))
compute(0.1)
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(compute, [0.005] * 200, 1)
""")
    record(home, here, "--", sys.executable, "pool.py")
    working, drivers = roles(analysed(here))
    assert working == 2 and drivers >= 1
