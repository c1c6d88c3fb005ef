#!/usr/bin/env python3
"""What recording costs the demo solver, beside perf's usual way to get call stacks without frame pointers.

Usage: recording_overhead.py HEADROOM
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

ROUNDS = 5


@dataclass
class Cost:
    solver_s: float
    outside_s: float
    sample_bytes: int


def measure(command: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        output = subprocess.run(command, cwd=folder, env={**os.environ, "OMP_NUM_THREADS": "1"}, check=True,
                                capture_output=True, text=True).stdout
        wall_s = time.monotonic() - start
        solver_s = float(re.findall(r"([\d.]+) s,", output)[0])
        sample_bytes = sum(path.stat().st_size for path in Path(folder).rglob("*.data"))
        return Cost(solver_s, wall_s - solver_s, sample_bytes)


def main() -> None:
    headroom = Path(sys.argv[1]).resolve()
    solver = [str(headroom.with_name("headroom-demo")), "3072", "100"]
    recorders: dict[str, list[str]] = {
        "none": [],
        "headroom record": [str(headroom), "record", "-o", "run", "--"],
        "perf record --call-graph dwarf": ["perf", "record", "-e", "cpu-clock:u", "-F", "999", "-N",
                                           "--call-graph", "dwarf", "--user-callchains", "-o", "perf.data",
                                           "--"],
    }
    rounds = [{name: measure(words + solver) for name, words in recorders.items()} for _ in range(ROUNDS)]
    print(f"{'recorder':32}{'solver time':>12}{'its range':>16}{'added s':>10}{'samples kB':>12}")
    for name in recorders:
        ratios = [costs[name].solver_s / costs["none"].solver_s for costs in rounds]
        added_s = statistics.median(costs[name].outside_s - costs["none"].outside_s for costs in rounds)
        kilobytes = statistics.median(costs[name].sample_bytes for costs in rounds) / 1000
        print(f"{name:32}{statistics.median(ratios):11.3f}x{min(ratios):10.3f}-{max(ratios):.3f}"
              f"{added_s:10.2f}{kilobytes:12.0f}")


if __name__ == "__main__":
    main()
