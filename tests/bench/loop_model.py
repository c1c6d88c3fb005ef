#!/usr/bin/env python3
"""Compares the cycles of a binary's straight loops, and the time to get them, with llvm-mca's.

usage: loop_model.py BINARY CPU
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

HEADROOM = os.environ.get("HEADROOM", Path(__file__).resolve().parents[2] / "build" / "headroom")


def loops(*arguments: str) -> list[dict[str, Any]]:
    return list(json.loads(subprocess.check_output([HEADROOM, "loops", *arguments, "--format", "json"])))


def assembly(binary: str, starts: list[str]) -> str:
    bodies = defaultdict(list)
    for line in loops(binary, "--listing"):
        bodies[line["start"]].append(re.sub(r"^((j|b|cb|tb)\S* .*?)0x\w+$", r"\1.", line["instruction"]))
    return "".join("\n".join(["# LLVM-MCA-BEGIN", *bodies[start], "# LLVM-MCA-END\n"]) for start in starts)


def total_cycles(text: str, triple: str, cpu: str, iterations: int) -> list[int]:
    command = ["llvm-mca-19", f"-mtriple={triple}", f"-mcpu={cpu}", f"-iterations={iterations}"]
    report = subprocess.check_output([*command, "-all-views=false", "-summary-view"], input=text, text=True)
    return [int(cycles) for cycles in re.findall(r"Total Cycles:\s+(\d+)", report)]


def main(binary: str, cpu: str) -> None:
    every = loops(binary, "--cpu", cpu)
    own_s = os.times().children_user
    straight = [row for row in every if row["paths"] == 1 and not row["note"]
                and re.fullmatch(rf"{row['start']}-\w+", row["ranges"])]
    text = assembly(binary, [row["start"] for row in straight])
    with open(binary, "rb") as file:
        triple = "aarch64" if file.read(19)[18] == 183 else "x86_64"
    before_s = os.times().children_user
    short = total_cycles(text, triple, cpu, 100)
    peer_s = os.times().children_user - before_s
    long = total_cycles(text, triple, cpu, 200)
    errors = sorted(abs(100 * row["cycles"] / (late - early) - 1)
                    for row, early, late in zip(straight, short, long, strict=True))
    print(f"{len(straight)} straight loops differ by {errors[len(errors) // 2]:.1%} at the median, "
          f"{errors[len(errors) * 9 // 10]:.1%} at the 90th percentile, {errors[-1]:.1%} at most")
    print(f"headroom, {len(every)} loops with what-ifs: {own_s:.2f} s")
    print(f"llvm-mca, the straight ones: {peer_s:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
