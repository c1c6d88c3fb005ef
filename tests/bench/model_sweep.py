#!/usr/bin/env python3
"""Costs every loop of our kernels on all server models, and lists the loops on which a model stands alone.

usage: model_sweep.py FOLDER [FACTOR]

The builds are kept in FOLDER. A model stands alone if its cycles are FACTOR (2 by default) times above or
below those of every other model of its architecture. `headroom loops BUILD --listing` shows the loop.
"""

import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TESTS = Path(__file__).resolve().parents[1]
HEADROOM = os.environ.get("HEADROOM", TESTS.parent / "build" / "headroom")
SOURCES = [TESTS / "bench/kernels/kernels.c", TESTS / "bench/kernels/kernels.f90",
           TESTS / "cli/loops/kernels.c", TESTS / "cli/loops/stencil.f90"]

# One processor for each of LLVM's models.
MODELS = {
    "x86_64": ["haswell", "broadwell", "skylake-avx512", "icelake-server", "sapphirerapids", "sierraforest",
               "znver1", "znver2", "znver3", "znver4"],
    "aarch64": ["neoverse-n1", "neoverse-n2", "neoverse-v1", "neoverse-v2", "a64fx", "thunderx2t99", "tsv110",
                "ampere1", "ampere1b"],
}
AVX512 = "-O3 -march=x86-64-v4 -mprefer-vector-width=512 -ffast-math"
X86_FLAGS = ["-O2", "-O3", "-O3 -march=x86-64-v3", "-O3 -march=x86-64-v3 -ffast-math", AVX512]
ARM_FLAGS = ["-O2", "-O3 -ffast-math", "-O3 -march=armv8.2-a+sve -ffast-math"]
BUILDS = {
    "x86_64": [f"{compiler} {flags}" for compiler in ["gcc", "clang-19"] for flags in X86_FLAGS],
    "aarch64": [f"{compiler} {flags}" for flags in ARM_FLAGS
                for compiler in ["aarch64-linux-gnu-gcc", "clang-19 --target=aarch64-linux-gnu"]],
}


class Loop(NamedTuple):
    binary: str
    function: str
    start: str


def build(command: str, source: Path, folder: Path) -> Path:
    name = "".join(letter if letter.isalnum() else "_" for letter in f"{command} {source.parts[-3]}")
    binary = folder / f"{name}_{source.name}.so"
    if not binary.exists():
        subprocess.run([*command.split(), "-fPIC", "-shared", "-nostdlib", f"-I{source.parent}", source, "-o",
                        binary], cwd=folder, check=True)
    return binary


def cycles_by_model(binary: Path, models: list[str]) -> dict[Loop, dict[str, float]]:
    """Without the models that lack a loop's instructions."""
    cycles: dict[Loop, dict[str, float]] = defaultdict(dict)
    for model in models:
        text = subprocess.check_output([HEADROOM, "loops", binary, "--cpu", model, "--format", "json"])
        for row in json.loads(text):
            if row["cycles"] is not None:
                cycles[Loop(binary.name, row["function"], row["start"])][model] = row["cycles"]
    return cycles


def outliers(cycles: dict[Loop, dict[str, float]], factor: float) -> Iterator[tuple[str, float, Loop]]:
    """The model, and the ratio of its cycles to the nearest of at least two others."""
    for loop, by_model in cycles.items():
        ordered = sorted(by_model, key=lambda model: by_model[model])
        for alone, nearest in [ordered[:2], ordered[:-3:-1]] if len(ordered) > 2 else []:
            ratio = by_model[alone] / by_model[nearest]
            if not 1 / factor <= ratio <= factor:
                yield alone, ratio, loop


def main(folder: str, factor: str = "2") -> None:
    Path(folder).mkdir(exist_ok=True)
    for architecture, commands in BUILDS.items():
        cycles = {}
        for command in (command for command in commands if shutil.which(command.split()[0])):
            for source in SOURCES:
                if source.suffix == ".c" or command.startswith("gcc"):
                    binary = build(command, source, Path(folder).resolve())
                    cycles |= cycles_by_model(binary, MODELS[architecture])
        found = sorted(outliers(cycles, float(factor)))
        print(f"{architecture}: {len(cycles)} loops, {len(found)} outliers")
        for model, ratio, loop in found:
            figures = " ".join(f"{name}={value:.1f}" for name, value in cycles[loop].items())
            print(f"  {model} {ratio:.2f}x: {' '.join(loop)}: {figures}")


if __name__ == "__main__":
    main(*sys.argv[1:])
