#!/usr/bin/env python3
"""What recording costs a program, beside perf's usual way to get call stacks without frame pointers.

Usage: recording_overhead.py HEADROOM [ROUNDS [PROGRAM ARGUMENT...]]

The program is the demo solver unless one is given, and runs with the OMP_ variables of the environment.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TIMED = ["bash", "-c", 'TIMEFORMAT="program: %R s"; time "$@"', "--"]


@dataclass
class Cost:
    program_s: float
    outside_s: float
    sample_bytes: int


def measure(command: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        errors = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stderr
        wall_s = time.monotonic() - start
        program_s = float(re.findall(r"program: ([\d.]+) s", errors)[0])
        sample_bytes = sum(path.stat().st_size for path in Path(folder).rglob("*.data"))
        return Cost(program_s, wall_s - program_s, sample_bytes)


def main() -> None:
    headroom = Path(sys.argv[1]).resolve()
    round_count = int(sys.argv[2]) if len(sys.argv) > 2 else 5
    program = sys.argv[3:] or [str(headroom.with_name("headroom-demo")), "3072", "100"]
    threads = int(os.environ.setdefault("OMP_NUM_THREADS", "1"))
    record = [str(headroom), "record", "--no-calibration", "-o", "run"]
    recorders: dict[str, list[str]] = {
        "none": [],
        "the probe alone": [*record, "--sampler", "timers", "--frequency", "1", "--"],
        "headroom record": [*record, "--"],
        "headroom record --sampler timers": [*record, "--sampler", "timers", "--"],
        "perf record --call-graph dwarf": ["perf", "record", "-e", "cpu-clock:u", "-F", "499", "-N",
                                           "--call-graph", "dwarf", "--user-callchains", "--switch-events",
                                           "-o", "perf.data", "--"],
    }
    rounds = [{name: measure(words + TIMED + program) for name, words in recorders.items()}
              for _ in range(round_count)]
    print(f"unrecorded: {statistics.median(costs['none'].program_s for costs in rounds):.2f} s")
    print(f"{'recorder':34}{'program time':>13}{'its range':>16}{'added s':>10}{'MB a thread-hour':>18}")
    for name in recorders:
        ratios = [costs[name].program_s / costs["none"].program_s for costs in rounds]
        added_s = statistics.median(costs[name].outside_s - costs["none"].outside_s for costs in rounds)
        bytes_per_s = statistics.median(costs[name].sample_bytes / costs[name].program_s for costs in rounds)
        print(f"{name:34}{statistics.median(ratios):12.3f}x{min(ratios):10.3f}-{max(ratios):.3f}"
              f"{added_s:10.2f}{3600 * bytes_per_s / threads / 1e6:18.0f}")


if __name__ == "__main__":
    main()
