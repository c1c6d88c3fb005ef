#!/usr/bin/env python3
"""`headroom analyze` beside `perf report`, and on one rank beside two.

Usage: analyze_speed.py HEADROOM FOLDER [flat|dwarf|ranks]... -- PROGRAM ARGUMENT...

PROGRAM should run for about five seconds and keep frame pointers. Its recordings are made once, in FOLDER.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 7
PERF_RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "--user-callchains", "-m", "4096"]


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    megabytes: float


def cost_of_one(command: list[str]) -> tuple[float, float, float]:
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, outcome, usage = os.wait4(process.pid, 0)
    if outcome != 0:
        sys.exit(f"failed: {command}")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def costs_of(*commands: list[str]) -> list[Cost]:
    """Medians. The commands take turns, since the machine's speed drifts."""
    rounds = [[cost_of_one(command) for command in commands] for _ in range(ROUNDS)]
    return [Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds)]


class Bench:
    def __init__(self, headroom: str, folder: Path, program: list[str]) -> None:
        self.headroom, self.folder, self.program = headroom, folder, program
        self.store = str(folder / "results.h5")

    def recorded(self, name: str, recorder: list[str], times: int = 1) -> Path:
        path = self.folder / name
        if not path.exists():
            repeated = ["sh", "-c", f'for _ in $(seq {times}); do "$@"; done', "sh"] if times > 1 else []
            subprocess.run([*recorder, "-o", path, "--", *repeated, *self.program], check=True)
        return path

    def analyze(self, path: Path) -> list[str]:
        return [self.headroom, "analyze", str(path), "-o", self.store]

    def samples(self) -> int:
        events = subprocess.run([self.headroom, "show", self.store, "events", "--format", "csv"], check=True,
                                capture_output=True, text=True).stdout
        return max(int(line.split(",")[-2]) for line in events.splitlines()[1:])

    def beside_perf(self, path: Path, *perf_options: str) -> tuple[float, float]:
        ours, theirs = costs_of(self.analyze(path),
                                ["perf", "report", "-i", str(path), "--stdio", *perf_options])
        print(f"{path.name}, {self.samples():,} samples: analyze {ours.cpu_s:.2f} s, "
              f"{ours.megabytes:.0f} MB; perf report {' '.join(perf_options)} {theirs.cpu_s:.2f} s, "
              f"{theirs.megabytes:.0f} MB; {theirs.cpu_s / ours.cpu_s:.1f}x", flush=True)
        return ours.cpu_s, theirs.cpu_s

    def flat(self) -> None:
        for times in (4, 16):
            path = self.recorded(f"chains-{times}.data", [*PERF_RECORD, "-g", "-F", "50000"], times)
            self.beside_perf(path, "--no-children", "-g", "none")

    def dwarf(self) -> None:
        """The difference between two sizes leaves out what depends on the program alone."""
        small, large = (
            self.beside_perf(self.recorded(f"dwarf-{times}.data", [*PERF_RECORD, "--call-graph", "dwarf",
                                                                   "-F", "20000"], times), "--no-inline")
            for times in (1, 3))
        ours_s, theirs_s = (more - less for less, more in zip(small, large))
        print(f"the added dumps: {ours_s:.2f} s against {theirs_s:.2f} s; {theirs_s / ours_s:.1f}x")
        self.beside_perf(self.folder / "dwarf-1.data")  # perf's default names inlined calls, as we do

    def ranks(self) -> None:
        launcher = ["mpirun", "-np", "2"]
        empty = self.folder / "empty.data"
        subprocess.run([*PERF_RECORD, "-o", empty, "true"], check=True)
        alone, shared = costs_of(self.analyze(empty), [*launcher, *self.analyze(empty)])
        start_up_s = shared.wall_s - alone.wall_s
        for frequency in (1000, 10000):
            one = self.recorded(f"rank-{frequency}", [self.headroom, "record", "--frequency", str(frequency)])
            run = shutil.copytree(one, self.folder / f"64-ranks-{frequency}", dirs_exist_ok=True)
            for rank in range(1, 64):
                for path in one.glob("rank0.*"):
                    shutil.copy(path, run / f"rank{rank}{path.suffix}")
            alone, shared = costs_of(self.analyze(run), [*launcher, *self.analyze(run)])
            alone_s, shared_s = alone.wall_s, shared.wall_s - start_up_s
            print(f"64 files, {self.samples():,} samples: one rank {alone_s:.2f} s, two {shared_s:.2f} s "
                  f"without {start_up_s:.2f} s of MPI start-up; {alone_s / shared_s:.2f}x", flush=True)


def main() -> None:
    if "--" not in sys.argv[3:]:
        sys.exit(__doc__)
    mark = sys.argv.index("--")
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    bench = Bench(sys.argv[1], Path(sys.argv[2]), sys.argv[mark + 1:])
    for part in sys.argv[3:mark] or ["flat", "dwarf", "ranks"]:
        {"flat": bench.flat, "dwarf": bench.dwarf, "ranks": bench.ranks}[part]()


if __name__ == "__main__":
    main()
