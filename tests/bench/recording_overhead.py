#!/usr/bin/env python3
"""What recording costs a program, beside perf's usual way to get call stacks without frame pointers.

Usage: recording_overhead.py HEADROOM [ROUNDS [PROGRAM ARGUMENT...]]

The program is the demo solver unless one is given. Its threads, OMP_NUM_THREADS of them, wait passively.
A shared machine's speed drifts by more than recording costs, so the program runs under all recorders at
once, on one core, and their CPU times are compared. "In all" adds the recorder's own time, less what it
takes to record `true`.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    program_s: float
    all_s: float
    sample_bytes: int


def timed(command: list[str]) -> list[str]:
    return ["bash", "-c", 'TIMEFORMAT="CPU time: %U %S"; time "$@"', "--", *command]


def measure(recorder: list[str], program: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        errors = subprocess.run(timed(recorder + timed(program)), cwd=folder, check=True, capture_output=True,
                                text=True).stderr
        inner, outer = (float(user) + float(system)
                        for user, system in re.findall(r"CPU time: (\S+) (\S+)", errors))
        return Cost(inner, outer, sum(path.stat().st_size for path in Path(folder).rglob("*.data")))


def main() -> None:
    headroom = Path(sys.argv[1]).resolve()
    round_count = int(sys.argv[2]) if len(sys.argv) > 2 else 3
    program = sys.argv[3:] or [str(headroom.with_name("headroom-demo")), "3072", "200"]
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ["OMP_WAIT_POLICY"] = "passive"
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    record = [str(headroom), "record", "--no-calibration", "-o", "run"]
    recorders: dict[str, list[str]] = {
        "none": [],
        "the probe alone": [*record, "--sampler", "timers", "--frequency", "1", "--"],
        "headroom record --sampler perf": [*record, "--sampler", "perf", "--"],
        "headroom record --sampler timers": [*record, "--sampler", "timers", "--"],
        "perf record --call-graph dwarf": ["perf", "record", "-e", "cpu-clock:u", "-F", "499", "-N",
                                           "--call-graph", "dwarf", "--user-callchains", "--switch-events",
                                           "-o", "perf.data", "--"],
    }
    fixed = [measure(words, ["true"]) for words in recorders.values()]
    with ThreadPoolExecutor(len(recorders)) as pool:
        rounds = [list(pool.map(lambda words: measure(words, program), recorders.values()))
                  for _ in range(round_count)]
    print(f"unrecorded: {statistics.median(costs[0].program_s for costs in rounds):.2f} s of CPU time")
    print(f"{'recorder':34}{'program':>9}{'its range':>16}{'in all':>9}{'fixed s':>9}{'MB a CPU-hour':>15}")
    for index, name in enumerate(recorders):
        ratios = [costs[index].program_s / costs[0].program_s for costs in rounds]
        in_all = statistics.median((costs[index].all_s - fixed[index].all_s) / costs[0].program_s
                                   for costs in rounds)
        bytes_per_s = statistics.median((costs[index].sample_bytes - fixed[index].sample_bytes)
                                        / costs[index].program_s for costs in rounds)
        print(f"{name:34}{statistics.median(ratios):8.3f}x{min(ratios):10.3f}-{max(ratios):.3f}{in_all:8.3f}x"
              f"{fixed[index].all_s:9.2f}{3600 * bytes_per_s / 1e6:15.0f}")


if __name__ == "__main__":
    main()
