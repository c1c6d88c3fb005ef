#!/usr/bin/env python3
"""How the time and memory of `headroom analyze` grow when its input is ten times the usual size.

Usage: growth.py HEADROOM FOLDER [files|runs|binary|trace|sharing|mpi]... -- PROGRAM ARGUMENT...

PROGRAM is recorded once, and should run for a second or two. Its files stand for every rank and run. For
`binary`, the words after -- are C++ sources and flags for the compiler, and $ARGUMENTS holds those of the
program.

`sharing` analyses 100 runs, and a run of 5,000 ranks, on one, two and four ranks. `mpi` gives the cost of the
files of one real MPI rank, from the demo. Both also measure the build that $BASELINE names, in turns and
on recordings of its own.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable

from views import Cost, measure, median_cost, run, write_mpi_trace

Cases = list[tuple[list[Path], int]]  # inputs, and the number of ranks that analyse them


class Growth:
    def __init__(self, headroom: Path, folder: Path, program: list[str]) -> None:
        self.headroom, self.folder, self.program = headroom, folder, program
        folder.mkdir(parents=True, exist_ok=True)

    def recorded(self, name: str, program: list[str], ranks: int = 1) -> Path:
        if not (self.folder / name).exists():
            headroom = ["mpirun", "-np", ranks, self.headroom] if ranks > 1 else [self.headroom]
            run([*headroom, "record", "-o", self.folder / name, "--", *program])
        return self.folder / name

    def run_of(self, ranks: int, name: str, one: Path | None = None) -> Path:
        one, copy = one or self.recorded("one", self.program), self.folder / name
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(one / "binaries", copy / "binaries", copy_function=os.link)
        side_file = json.loads((one / "rank0.json").read_text())
        for rank in range(ranks):
            for suffix in ("data", "probe"):
                os.link(one / f"rank0.{suffix}", copy / f"rank{rank}.{suffix}")
            place = {"rank": rank, "ranks": ranks, "host": f"node{rank // 64}", "affinity": str(rank % 64)}
            (copy / f"rank{rank}.json").write_text(json.dumps(side_file | place))
        return copy

    def many_runs(self, count: int) -> list[Path]:
        return [self.run_of(1 + index % 8, f"run-{index}") for index in range(count)]

    def with_copies(self, megabytes: int) -> Path:
        """A binary of this size, from copies of one object file; eight of them run."""
        unit, binary = self.folder / "unit.o", self.folder / f"program-{megabytes}"
        if not unit.exists():
            subprocess.run(["g++", "-g", "-O2", "-r", "-Wl,--force-group-allocation", *self.program,
                            "-o", unit], check=True)
        subprocess.run(["g++", "-fopenmp", unit, "-o", binary], check=True)
        names = [f"main_{copy}" for copy in range(int(megabytes * 1.1e6) // binary.stat().st_size)]
        for name in names:
            subprocess.run(["objcopy", f"--redefine-sym=main={name}", f"--keep-global-symbol={name}", unit,
                            self.folder / f"{name}.o"], check=True)
        calls = "".join(f"if (!fork()) return {name}(count, words); wait(0);"
                        for name in names[::len(names) // 8][:8])
        declarations = "".join(f"int {name}(int, char**);" for name in names)
        source = f'#include <sys/wait.h>\n#include <unistd.h>\nextern "C" {{ {declarations} }}\n' \
                 f"int main(int count, char** words) {{ {calls} }}"
        subprocess.run(["g++", "-fopenmp", *(self.folder / f"{name}.o" for name in names), "-x", "c++", "-",
                        "-o", binary], input=source, text=True, check=True)
        return binary

    def compare(self, title: str, usual: int, inputs: Callable[[int], list[Path]], large: int = 0) -> None:
        store = self.folder / "results.h5"
        for size in (usual, large or 10 * usual):
            cost = measure([self.headroom, "analyze", *inputs(size), "-o", store], self.folder)
            store_mb, report_mb = (store.with_suffix(end).stat().st_size / 1e6 for end in (".h5", ".html"))
            print(f"{size} {title}: {cost.cpu_s:.1f} s, {cost.memory_mb:.0f} MB; "
                  f"store {store_mb:.1f} MB, report {report_mb:.1f} MB", flush=True)

    def files(self) -> None:
        self.compare("rank files", 410, lambda ranks: [self.run_of(ranks, f"ranks-{ranks}")], 4096)

    def runs(self) -> None:
        self.compare("runs", 10, self.many_runs)

    def binary(self) -> None:
        arguments = os.environ.get("ARGUMENTS", "").split()
        self.compare("MB of binary", 20, lambda size: [
            self.recorded(f"binary-{size}", [str(self.with_copies(size)), *arguments])])

    def trace(self) -> None:
        self.compare("MB of trace", 500, lambda size: [write_mpi_trace(self.folder / "t.prv", size)])

    def in_turns(self, cases_of: Callable[["Growth"], Cases]) -> dict[Path, list[Cost]]:
        """For each build, the median cost of analysing each case's inputs on its number of ranks."""
        builds = [self]
        if baseline := os.environ.get("BASELINE"):
            builds.insert(0, Growth(Path(baseline), self.folder / "baseline", self.program))
        cases = {build.headroom: cases_of(build) for build in builds}
        store = self.folder / "results.h5"
        turns = [{build: [measure([build, "analyze", *inputs, "-o", store], self.folder, ranks)
                          for inputs, ranks in cases[build]] for build in cases}
                 for _ in range(int(os.environ.get("TURNS", 3)))]
        return {build: [median_cost(costs) for costs in zip(*(turn[build] for turn in turns))]
                for build in cases}

    def share(self, title: str, inputs_of: Callable[["Growth"], list[Path]]) -> None:
        """Waiting ranks spin, so only the wall time tells. It includes the start of MPI."""
        costs = self.in_turns(lambda build: list(itertools.product([inputs_of(build)], (1, 2, 4))))
        for build, (one, two, four) in costs.items():
            print(f"{title}, {build}: one rank {one.wall_s:.1f} s, two {two.wall_s:.1f} s "
                  f"({one.wall_s / two.wall_s:.2f}x faster); the largest of one, two and four ranks "
                  f"{one.memory_mb:.0f}, {two.memory_mb:.0f} and {four.memory_mb:.0f} MB", flush=True)

    def sharing(self) -> None:
        self.share("100 runs", lambda build: build.many_runs(100))
        self.share("5,000 ranks", lambda build: [build.run_of(5000, "ranks")])

    def mpi_runs(self) -> Cases:
        one = self.recorded("mpi", [str(self.headroom.with_name("headroom-demo"))], ranks=2)
        return [([self.run_of(ranks, f"mpi-{ranks}", one)], 1) for ranks in (1024, 2048)]

    def mpi(self) -> None:
        for build, (fewer, more) in self.in_turns(Growth.mpi_runs).items():
            print(f"one more MPI rank, {build}: {(more.cpu_s - fewer.cpu_s) / 1.024:.2f} ms", flush=True)


def main() -> None:
    if "--" not in sys.argv[3:]:
        sys.exit(__doc__)
    mark = sys.argv.index("--")
    growth = Growth(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[mark + 1:])
    for part in sys.argv[3:mark] or ["files", "runs", "trace"]:
        getattr(growth, part)()


if __name__ == "__main__":
    main()
