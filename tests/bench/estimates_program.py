#!/usr/bin/env python3
"""Scores `speedup_expected` on a whole program, from recordings of its scalar and its vectorised build.

Usage: estimates_program.py HEADROOM SCALAR_RUN... -- VECTOR_RUN...

The predictions come from the first scalar run alone. The compiler unrolls, splits and inlines loops, so they
are compared by nest: an outermost loop's source lines, and all the loops that either build has within them.
A nest's time is the least in any run of its build.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from estimates import Case, Row, output_of, print_cases, print_score

Nest = tuple[str, int, int]
LEAST_SHARE = 0.01


def tables_of(headroom: str, run: str) -> tuple[list[Row], dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "results.h5"
        output_of(headroom, "analyze", run, "--target", "x86-64-v3", "-o", store)
        loops, metrics = (json.loads(output_of(headroom, "show", store, name, "--format", "json"))
                          for name in ("loops", "metrics"))
    return [loop for loop in loops if loop["samples"]], {row["metric"]: row["value"] for row in metrics}


def nests_of(loops: list[Row]) -> list[Nest]:
    spans = {(loop["file"], int(loop["first_line"]), int(loop["last_line"])) for loop in loops
             if loop["first_line"] and not (loop["callee_s"] or 0) > 10 * loop["self_s"]}
    nests: list[Nest] = []
    for file, first, last in sorted(spans):
        if nests and nests[-1][0] == file and first <= nests[-1][2]:
            nests[-1] = (file, nests[-1][1], max(last, nests[-1][2]))
        else:
            nests.append((file, first, last))
    return nests


def loops_in(nest: Nest, loops: list[Row]) -> list[Row]:
    return [loop for loop in loops if Path(loop["file"] or "").name == Path(nest[0]).name
            and nest[1] <= (loop["last_line"] or 0) and (loop["first_line"] or 0) <= nest[2]]


def seconds(loops: list[Row]) -> float:
    return float(sum(loop["self_s"] for loop in loops))


def combined(loops: list[Row]) -> Row:
    """The loops as one."""
    row: Row = {"bound": max(loops, key=lambda loop: loop["self_s"])["bound"]}
    for column in ("speedup_expected", "speedup_low", "speedup_high", "speedup_full_vector"):
        row[column] = seconds(loops) / sum(loop["self_s"] / (loop[column] or 1) for loop in loops)
    return row


def main() -> None:
    split = sys.argv.index("--")
    scalar, vector = ([tables_of(sys.argv[1], run) for run in runs]
                      for runs in (sys.argv[2:split], sys.argv[split + 1:]))
    loops, metrics = scalar[0]
    cases, vectorised = [], []
    for nest in nests_of(loops):
        before, after = (min(seconds(loops_in(nest, run)) for run, _ in build) for build in (scalar, vector))
        share = seconds(loops_in(nest, loops)) / metrics["cpu_s"]
        if share >= LEAST_SHARE and after > 0:
            name = f"{Path(nest[0]).stem[:14]}:{nest[1]} {100 * share:.0f}%"
            cases.append(Case(name, before / after, combined(loops_in(nest, loops))))
            rebuilt = loops_in(nest, vector[0][0])
            if 2 * seconds([loop for loop in rebuilt if (loop["vector_pct"] or 0) >= 50]) > seconds(rebuilt):
                vectorised.append(cases[-1])
            else:
                cases[-1].name += " (scalar)"
    print_cases(cases)
    print_score("nests", cases)
    print_score("vectorised", vectorised)
    before, after = (min(figures["cpu_s"] for _, figures in build) for build in (scalar, vector))
    print(f"program: measured {before / after:.2f}, expected {metrics['speedup_expected']:.2f} "
          f"({metrics['speedup_expected_low']:.2f} to {metrics['speedup_expected_high']:.2f}), "
          f"upper bound {metrics['speedup_full_vector']:.2f}; scalar runs vary by "
          f"{statistics.pstdev(figures['cpu_s'] for _, figures in scalar) / before:.0%}")
    for column in ("speedup_expected", "trips"):
        known = seconds([loop for loop in loops if loop[column]]) / seconds(loops)
        print(f"{known:.0%} of the time in loops has {column}")


if __name__ == "__main__":
    main()
