#!/usr/bin/env python3
"""What `record` adds before and after a program, and to the start of many ranks on one node.

Usage: recording_start.py HEADROOM [ROUNDS [RANKS]]

The recordings go to TMPDIR. The program burns 20 ms in itself and in libc, so that both are copied, and
prints when it began and ended. The recorders take turns, and each figure is a median.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = r"""#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}
int main(int count, char** words) {
  const double start = now();
  if (count > 1) sleep(atoi(words[1]));
  while (count == 1 && now() < start + 0.02) rand();
  printf("%f %f\n", start, now());
}"""


def launch(command: list[str]) -> tuple[float, float]:
    """The seconds until the last process began, and from the end of the last to that of the command."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        printed = subprocess.check_output(command, cwd=folder, text=True, stdin=subprocess.DEVNULL)
        end = time.monotonic()
    times = [float(number) for number in re.findall(r"\d+\.\d+", printed)]
    return max(times[0::2]) - start, end - max(times[1::2])


def main() -> None:
    record = [str(Path(sys.argv[1]).resolve()), "record", "--no-calibration", "-o", "run"]
    rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 5
    ranks = sys.argv[3] if len(sys.argv) > 3 else "64"
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    recorders = {"none": [], "headroom record": [*record, "--"],
                 "headroom record --sampler perf": [*record, "--sampler", "perf", "--"]}
    alone: dict[str, list[float]] = {name: [] for name in recorders}
    last_start: dict[str, list[float]] = {name: [] for name in recorders}
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/program"
        subprocess.run(["cc", "-O1", "-x", "c", "-", "-o", program], input=PROGRAM, text=True, check=True)
        for _ in range(rounds):
            for name, words in recorders.items():
                alone[name] += [sum(launch([*words, program])) for _ in range(5)]
                # As in MPI_Init, the first ranks are still there when the last one starts.
                command = ["mpirun", "--oversubscribe", "-np", ranks, *words, program, "2"]
                last_start[name].append(launch(command)[0])
    print(f"{'recorder':32}{'added to a run':>16}{f'start of the last of {ranks} ranks':>34}")
    for name in recorders:
        added_s = statistics.median(alone[name]) - statistics.median(alone["none"])
        start_s = statistics.median(last_start[name])
        ratio = start_s / statistics.median(last_start["none"])
        print(f"{name:32}{added_s:14.3f} s{start_s:25.2f} s{ratio:6.2f}x")


if __name__ == "__main__":
    main()
