#!/usr/bin/env python3
"""CPU time and memory of analysing an OTF2 trace, beside Scalasca's scout and the OTF2 library alone.

Usage: wait_speed.py HEADROOM [SCOUT.MPI]

The trace has 2 ranks and 6.4 million events. Others have ten times the events, and 10,000 ranks.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from ovni_speed import cost

ROUNDS = 3
SHAPES = {"usual": (2, 200_000), "long": (2, 2_000_000), "wide": (10_000, 40)}


def main() -> None:
    headroom = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        halo = scratch / "halo"
        flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "otf2"], text=True).split()
        subprocess.run(["cc", "-O2", Path(__file__).with_name("otf2_halo.c"), "-o", halo, *flags], check=True)
        for name, shape in SHAPES.items():
            subprocess.run([halo, scratch / name, *map(str, shape)], check=True)
        anchor = scratch / "usual" / "traces.otf2"
        two_ranks: list[str | Path] = ["mpirun", "-np", "2"]
        commands: dict[str, list[str | Path]] = {"the library alone": [halo, anchor, "2"]}
        for name in SHAPES:
            commands[f"{name}, one rank"] = [headroom, "analyze", scratch / name, "-o", scratch / "out.h5"]
        for name in ("usual", "long"):
            commands[f"{name}, two ranks"] = two_ranks + commands[f"{name}, one rank"]
        if len(sys.argv) > 2:
            commands["scout, two ranks"] = [*two_ranks, shutil.which(sys.argv[2]) or sys.argv[2], anchor]
        rounds = [{label: cost(command, scratch) for label, command in commands.items()}
                  for _ in range(ROUNDS)]
    print(f"{'':20}{'CPU s':>8}{'peak MB of a process':>22}")
    for label in commands:
        cpu_s, peak_mb = (statistics.median(costs[label][figure] for costs in rounds) for figure in (0, 1))
        print(f"{label:20}{cpu_s:8.2f}{peak_mb:22.0f}")


if __name__ == "__main__":
    main()
