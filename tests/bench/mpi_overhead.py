#!/usr/bin/env python3
"""What recording adds to a small MPI call, in time and in bytes, beside other tools.

Usage: mpi_overhead.py HEADROOM [RANKS [REPETITIONS [ROUNDS]]]

The program is mpi_call_cost.c. Each rank is bound to a core, which its recorder shares, so the time includes
the recorder's. The tools take turns, and each figure is the median of its runs less that of the runs without
a tool. These variables name the peers, and any may be left out:

  EZTRACE    the program eztrace
  MPIP       libmpiP.so
  SCOREP     the program scorep
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).with_name("mpi_call_cost.c").resolve()


def tools(headroom: Path, folder: Path) -> dict[str, tuple[list[str], str]]:
    """By name, the command and the pattern of the files that hold its events."""
    program = str(folder / "program")
    subprocess.run(["mpicc", "-O2", "-g", SOURCE, "-o", program], check=True)
    record = [str(headroom), "record", "--no-calibration", "-o", "run"]
    found = {"none": ([program], "none"),
             "headroom record": ([*record, "--", program], "*.mpi"),
             "headroom record --all-mpi-events": ([*record, "--all-mpi-events", "--", program], "*.mpi")}
    if eztrace := os.environ.get("EZTRACE"):
        found["EZTrace"] = ([eztrace, "-t", "openmpi", program], "*.evt")
    if mpip := os.environ.get("MPIP"):
        found["mpiP"] = (["env", f"LD_PRELOAD={mpip}", program], "none")
    if scorep := os.environ.get("SCOREP"):
        subprocess.run([scorep, "mpicc", "-O2", "-g", SOURCE, "-o", program + "-scorep"], check=True)
        found["Score-P"] = (["env", "SCOREP_ENABLE_TRACING=1", "SCOREP_TOTAL_MEMORY=1G", program + "-scorep"],
                            "*.evt")
    return found


def measure(command: list[str], pattern: str, ranks: int, rounds: int) -> tuple[float, float]:
    """The nanoseconds and the bytes of a call."""
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.run(["mpirun", "-np", str(ranks), "--bind-to", "core", *command, str(rounds)],
                                cwd=folder, check=True, capture_output=True, text=True).stdout
        _, calls, _, call_ns = next(line for line in output.splitlines() if line.startswith("calls ")).split()
        return float(call_ns), sum(path.stat().st_size for path in Path(folder).rglob(pattern)) / int(calls)


def main() -> None:
    given = [int(word) for word in sys.argv[2:]]
    ranks, repetitions, rounds = given + [2, 11, 200_000][len(given):]
    with tempfile.TemporaryDirectory() as folder:
        commands = tools(Path(sys.argv[1]).resolve(), Path(folder))
        runs = [{name: measure(*tool, ranks, rounds) for name, tool in commands.items()}
                for _ in range(repetitions)]
    times_ns = {name: sorted(run[name][0] for run in runs) for name in commands}
    plain_ns = times_ns.pop("none")
    print(f"a call without a tool: {statistics.median(plain_ns):.0f} ns, at best {plain_ns[0]:.0f}")
    print(f"{'tool':34}{'added ns':>10}{'best to best':>14}{'bytes a call':>14}")
    for name, own_ns in times_ns.items():
        print(f"{name:34}{statistics.median(own_ns) - statistics.median(plain_ns):10.0f}"
              f"{own_ns[0] - plain_ns[0]:14.0f}{statistics.median(run[name][1] for run in runs):14.2f}")


if __name__ == "__main__":
    main()
