#!/usr/bin/python3
"""CPU time and memory of analysing large profiles, beside each format's Python reader on the same file.

Usage: profile_speed.py HEADROOM [FORMAT...]

The readers pycubexr, hpctesttool and caliperreader must be importable. They only load the times, while
headroom also makes the store and the report. The last column compares the time with that for a tenth of the
ranks, or of the call paths where those are more.
"""

import random
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from ovni_speed import cost

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
from profile_files import write_cali, write_cube, write_database  # noqa: E402

ROUNDS = 3
READ_CUBE = """
from pycubexr import CubexParser
with CubexParser(path) as cube:
    times = cube.get_metric_values(cube.get_metric_by_name("time"))
    for node in cube.all_cnodes():
        times.cnode_values(node, convert_to_exclusive=True)
"""
READ_DATABASE = """
from hpctesttool.formats import from_path
assert from_path(path / "meta.db") and from_path(path / "profile.db")
"""
READ_CALI = "from caliperreader import CaliperReader; CaliperReader().read(str(path))"
FORMATS = {"Cube": (write_cube, "run.cubex", READ_CUBE),
           "Cube-zlib": (partial(write_cube, is_packed=True), "run.cubex", READ_CUBE),
           "HPCToolkit": (write_database, "db", READ_DATABASE),
           "Caliper": (write_cali, "run.cali", READ_CALI)}
# The format, the call paths and the ranks.
SHAPES = [("Cube", 2000, 500), ("Cube", 50, 100_000), ("Cube", 100_000, 16), ("Cube-zlib", 2000, 500),
          ("Cube-zlib", 50, 100_000), ("HPCToolkit", 2000, 500), ("Caliper", 2000, 500)]


def random_profile(path_count: int, ranks: int) -> dict[tuple[int, int], dict[str, float]]:
    generator = random.Random(1)
    paths, known = ["main"], set()
    while len(paths) < path_count:
        path = f"{generator.choice(paths)}/f{generator.randrange(path_count // 4)}"
        if path not in known:
            known.add(path)
            paths.append(path)
    return {(rank, 0): {path: generator.random() for path in paths} for rank in range(ranks)}


def compare(headroom: Path, name: str, paths: int, ranks: int, scratch: Path) -> None:
    write, file, reader = FORMATS[name]
    sizes = {"large": (paths, ranks),
             "small": (paths // 10, ranks) if paths > ranks else (paths, ranks // 10)}
    inputs = {size: write(scratch / size / file, random_profile(*shape)) for size, shape in sizes.items()}
    commands: dict[str, list[str | Path]] = {
        size: [headroom, "analyze", path, "-o", scratch / "results.h5"] for size, path in inputs.items()}
    commands["peer"] = [sys.executable, "-c",
                        f"import pathlib, sys; path = pathlib.Path(sys.argv[1])\n{reader}", inputs["large"]]
    rounds = [{label: cost(command, scratch) for label, command in commands.items()} for _ in range(ROUNDS)]
    cpu_s, peak_mb, peer_s, peer_mb, small_s, _ = (
        statistics.median(costs[label][figure] for costs in rounds)
        for label in ("large", "peer", "small") for figure in (0, 1))
    size_mb = sum(path.stat().st_size for path in (scratch / "large").rglob("*")) / 1e6
    print(f"{name:12}{paths:8}{ranks:8}{size_mb:6.0f}{cpu_s:8.2f}{peak_mb:9.0f}{peer_s / cpu_s:9.1f}x"
          f"{peer_mb / peak_mb:12.1f}x{cpu_s / small_s:7.1f}x", flush=True)


def main() -> None:
    print(f"{'':12}{'paths':>8}{'ranks':>8}{'MB':>6}{'CPU s':>8}{'peak MB':>9}{'less CPU':>10}"
          f"{'less memory':>13}{'growth':>8}")
    for name, paths, ranks in SHAPES:
        if name in (sys.argv[2:] or FORMATS):
            with tempfile.TemporaryDirectory() as folder:
                compare(Path(sys.argv[1]).resolve(), name, paths, ranks, Path(folder))


if __name__ == "__main__":
    main()
