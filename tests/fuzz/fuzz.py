#!/usr/bin/python3
"""Runs the fuzz targets one after another; docs/limits.md tells how to build them."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from scenes import TARGETS

LIMITS = ["-timeout=20", "-rss_limit_mb=2500", "-malloc_limit_mb=1000"]


def fuzz(name: str, program: Path, folder: Path, seconds: int) -> bool:
    arguments = TARGETS[name].prepare(folder)
    (folder / "corpus").mkdir(exist_ok=True)
    longest = max(path.stat().st_size for path in (folder / "seeds").iterdir())
    with open(folder / "log", "w") as log:
        status = subprocess.call(
            [str(program), *arguments, *LIMITS, f"-max_total_time={seconds}",
             f"-max_len={2 * longest + 1000}",
             "-print_final_stats=1", "-artifact_prefix=../", "../corpus", "../seeds"],
            cwd=folder / "scene", stderr=log, env={"UBSAN_OPTIONS": "halt_on_error=1", **os.environ})
    inputs = re.findall(r"executed_units: (\d+)", (folder / "log").read_text(errors="replace"))
    print(f"{name}: {''.join(inputs)} inputs, {f'FAILED, see {log.name}' if status else 'passed'}",
          flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder configured with -DHEADROOM_FUZZ=ON")
    parser.add_argument("targets", nargs="*", help=f"by default all: {' '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    options = parser.parse_intermixed_args()
    build = options.build.resolve()
    passed = [fuzz(name, build / "headroom_fuzz", build / "fuzz" / name, options.seconds)
              for name in options.targets or TARGETS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
