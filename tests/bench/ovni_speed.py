#!/usr/bin/env python3
"""CPU time and memory of reading a raw ovni trace, beside ovniemu on the same trace.

Usage: ovni_speed.py HEADROOM OVNIEMU [TRACE...]

Without a TRACE it makes two: 600,000 tiny tasks on 2 CPUs, and 4 looms of 32 CPUs whose threads often move.
An ovniemu that is not installed needs OVNI_CONFIG_DIR set to the cfg folder of its source.
"""

import itertools
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
from ovni_files import Thread, event, ints, start, task_type, write_trace  # noqa: E402
from step_functions import write_cfg  # noqa: E402

ROUNDS = 3
SUBSYSTEM = 13
HISTOGRAM = """
< NEW ANALYZER2D >
Analyzer2D.ControlWindow: 1
Analyzer2D.Statistic: Time
"""


def worker(tid: int, cpu: int, tasks: int, moves_every: int) -> list[bytes]:
    """Ten events a task. Now and then the thread sleeps on the virtual CPU."""
    generator = random.Random(tid)
    clocks = itertools.accumulate(iter(lambda: generator.randint(40, 900), 0), initial=10_000)
    types = [task_type(number, number, f"type {number}") for number in range(1, 8)] if cpu == 0 else []
    events = [start(0, cpu), *types, event(next(clocks), "VHw")]
    for task in range(cpu * tasks + 1, (cpu + 1) * tasks + 1):
        events += [event(next(clocks), "VAr"), ints(next(clocks), "VTc", task, generator.randint(1, 7)),
                   *(event(next(clocks), code) for code in ("VAR", "VAs", "VAS", "VSh", "VSf")),
                   ints(next(clocks), "VTx", task, 0), ints(next(clocks), "VTe", task, 0),
                   event(next(clocks), "VSr")]
        if task % moves_every == 0:
            events += [ints(next(clocks), "OAs", -1), event(next(clocks), "OHp"), event(next(clocks), "OHr"),
                       ints(next(clocks), "OAs", cpu)]
    return [*events, event(next(clocks), "VHW"), event(next(clocks), "OHe")]


def make_trace(folder: Path, looms: int, cpus: int, tasks_a_cpu: int, moves_every: int) -> Path:
    return write_trace(folder, [
        Thread(tid, worker(tid, cpu, tasks_a_cpu, moves_every), loom=f"node.{loom}", cpus=tuple(range(cpus)))
        for tid, (loom, cpu) in enumerate(itertools.product(range(looms), range(cpus)), 1)])


def cost(command: list[str | Path], scratch: Path) -> tuple[float, float]:
    """CPU seconds and peak MB. GNU time starts the command, so the peak is without this script's."""
    figures = scratch / "cost"
    subprocess.run(["time", "-o", figures, "-f", "%U %S %M", *command], check=True, capture_output=True)
    user_s, system_s, peak_kb = map(float, figures.read_text().split())
    return user_s + system_s, peak_kb / 1000


def compare(name: str, trace: Path, headroom: Path, ovniemu: Path, scratch: Path) -> None:
    timeline = write_cfg(scratch / "timeline.cfg", SUBSYSTEM)
    histogram = scratch / "histogram.cfg"
    histogram.write_text(timeline.read_text() + HISTOGRAM)
    # ovniemu writes into the folder that it reads.
    copy = shutil.copytree(trace, scratch / "copy")
    commands: dict[str, list[str | Path]] = {
        "ovniemu": [ovniemu, copy],
        "view: a histogram": [headroom, "view", trace, histogram, scratch / "histogram.csv"],
        "view: a timeline": [headroom, "view", trace, timeline, scratch / "timeline.csv"],
        "analyze": [headroom, "analyze", trace, "-o", scratch / "results.h5"],
    }
    rounds = [{label: cost(command, scratch) for label, command in commands.items()} for _ in range(ROUNDS)]
    shutil.rmtree(copy)
    print(f"{name:24}{'CPU s':>8}{'peak MB':>9}{'less CPU':>10}{'less memory':>13}")
    for label in commands:
        cpu_s, peak_mb, peer_s, peer_mb = (statistics.median(costs[key][figure] for costs in rounds)
                                           for key in (label, "ovniemu") for figure in (0, 1))
        print(f"  {label:22}{cpu_s:8.2f}{peak_mb:9.0f}{peer_s / cpu_s:9.1f}x{peer_mb / peak_mb:12.1f}x")


def main() -> None:
    headroom, ovniemu, *given = (Path(word).resolve() for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        traces = {str(trace): trace for trace in given} or {
            "tiny tasks": make_trace(scratch / "tasks", 1, 2, 300_000, 1000),
            "128 CPUs": make_trace(scratch / "cpus", 4, 32, 1000, 2)}
        for name, trace in traces.items():
            compare(name, trace, headroom, ovniemu, scratch)


if __name__ == "__main__":
    main()
