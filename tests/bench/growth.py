#!/usr/bin/env python3
"""How the time and memory of `headroom analyze` grow when its input is ten times the usual size.

Usage: growth.py HEADROOM FOLDER [files|runs|binary|trace]... -- PROGRAM ARGUMENT...

PROGRAM is recorded once, and should run for a second or two. Its files stand for every rank and run. For
`binary`, the words after -- are C++ sources and flags for the compiler, and $ARGUMENTS holds those of the
program.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable

from views import measure, write_mpi_trace


class Growth:
    def __init__(self, headroom: Path, folder: Path, program: list[str]) -> None:
        self.headroom, self.folder, self.program = headroom, folder, program

    def recorded(self, name: str, program: list[str]) -> Path:
        if not (self.folder / name).exists():
            subprocess.run([self.headroom, "record", "-o", self.folder / name, "--", *program], check=True,
                           stdout=subprocess.DEVNULL)
        return self.folder / name

    def run_of(self, ranks: int, name: str) -> Path:
        one, run = self.recorded("one", self.program), self.folder / name
        shutil.rmtree(run, ignore_errors=True)
        shutil.copytree(one / "binaries", run / "binaries", copy_function=os.link)
        side_file = json.loads((one / "rank0.json").read_text())
        for rank in range(ranks):
            for suffix in ("data", "probe"):
                os.link(one / f"rank0.{suffix}", run / f"rank{rank}.{suffix}")
            place = {"rank": rank, "ranks": ranks, "host": f"node{rank // 64}", "affinity": str(rank % 64)}
            (run / f"rank{rank}.json").write_text(json.dumps(side_file | place))
        return run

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
        self.compare("runs", 10,
                     lambda count: [self.run_of(1 + run % 8, f"run-{run}") for run in range(count)])

    def binary(self) -> None:
        arguments = os.environ.get("ARGUMENTS", "").split()
        self.compare("MB of binary", 20, lambda size: [
            self.recorded(f"binary-{size}", [str(self.with_copies(size)), *arguments])])

    def trace(self) -> None:
        self.compare("MB of trace", 500, lambda size: [write_mpi_trace(self.folder / "t.prv", size)])


def main() -> None:
    if "--" not in sys.argv[3:]:
        sys.exit(__doc__)
    mark = sys.argv.index("--")
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    growth = Growth(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[mark + 1:])
    parts = {"files": growth.files, "runs": growth.runs, "binary": growth.binary, "trace": growth.trace}
    for part in sys.argv[3:mark] or ["files", "runs", "trace"]:
        parts[part]()


if __name__ == "__main__":
    main()
