#!/usr/bin/python3
"""Measures `headroom view` beside paramedir, and its growth with the trace and the ranks.

    views.py build/headroom peer PARAMEDIR    CPU time and memory of both, in turns, and whether they agree
    views.py build/headroom growth            a trace ten times as large, at one rank and two
    views.py build/headroom traffic           what the ranks send each other, by Open MPI's own count

The traces are written to --folder and removed again; `growth` needs 6 GB there.
"""

import argparse
import filecmp
import random
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
from harness import run  # noqa: E402
from paraver_files import histogram, window, write_cfg  # noqa: E402

BLOCK_NS = 10 ** 8
COUNTERS = (42000050, 42000059, 42000000, 42000002)


def block_of_records(tasks: int) -> bytes:
    """A tenth of a second of a ring exchange and a reduction. '@' stands for a time's leading digits."""
    choose = random.Random(1)
    records: list[tuple[int, str]] = []
    for start in range(0, BLOCK_NS, 625_000):
        for task in range(1, tasks + 1):
            me, peer = (f"{number}:1:{number}:1" for number in (task, task % tasks + 1))
            send = start + choose.randrange(380_000, 500_000)
            wait = send + choose.randrange(2500, 3500)
            done = wait + choose.randrange(3000, 30_000)
            reduce = done + choose.randrange(40_000, 80_000)
            calls = [(send, send + 2000, 10, "50000001:3"), (wait, done, 8, "50000001:6"),
                     (reduce, start + 624_999, 13, "50000002:10")]
            time = start
            for begin, end, state, call in calls:
                for since, until, shown, event in ((time, begin, 1, call),
                                                   (begin, end, state, call[:9] + "0")):
                    counts = "".join(f":{kind}:{choose.randrange((until - since) * 3 // 8 ** place + 1)}"
                                     for place, kind in enumerate(COUNTERS))
                    records += [(since, f"1:{me}:@{since:08}:@{until:08}:{shown}\n"),
                                (until, f"2:{me}:@{until:08}:{event}{counts}\n")]
                time = end
            records.append((send, f"3:{me}:@{send:08}:@{send + 2000:08}:{peer}:@{wait:08}:@{done:08}:"
                                  f"{8 << choose.randrange(14)}:{choose.randrange(4)}\n"))
    records.sort(key=lambda record: record[0])
    return "".join(line for _, line in records).encode()


def write_mpi_trace(path: Path, megabytes: float, tasks: int = 64) -> Path:
    block = block_of_records(tasks)
    blocks = max(1, round(megabytes * 1e6 / (len(block) + block.count(b"@"))))
    with open(path, "wb") as file:
        file.write(f"#Paraver (01/01/2024 at 00:00):{blocks * BLOCK_NS}_ns:1({tasks}):1:{tasks}"
                   f"({','.join(['1:1'] * tasks)})\n".encode())
        for number in range(blocks):
            file.write(block.replace(b"@", str(number).encode()))
    return path


def write_views(folder: Path) -> dict[str, Path]:
    calls = window({"thread": "Last Evt Val", "evt_type": "[x,y]"}, units="Microseconds",
                   filter_module="evt_type 2 50000001 50000005")
    profile = histogram(Statistic="% Time", HideCols=True, ComputeYScale=False, Minimum=0, Maximum=200,
                        Delta=1)
    duration = window({"thread": "State Record Dur.", "evt_type": "All"}, units="Microseconds")
    return {"MPI call profile": write_cfg(folder / "profile.cfg", calls, profile),
            "Useful duration": write_cfg(folder / "duration.cfg", duration)}


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    memory_mb: float  # of the largest rank


def measure(command: Sequence[object], folder: Path, ranks: int = 1) -> Cost:
    """Uses GNU time. The output is the last word. The wall time includes the launcher's."""
    whole, parts = folder / "whole", folder / "parts"
    parts.write_text("")
    Path(str(command[-1])).unlink(missing_ok=True)  # freeing an old output is not part of the work
    launcher = ["mpirun", "-np", ranks] if ranks > 1 else []
    run(["time", "-f", "%e", "-o", whole, *launcher, "time", "-f", "%U %S %M", "-a", "-o", parts, *command])
    rows = [[float(field) for field in line.split()] for line in parts.read_text().splitlines()]
    return Cost(float(whole.read_text()), sum(user + system for user, system, _ in rows),
                max(kilobytes for _, _, kilobytes in rows) * 1024 / 1e6)


def median_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(*(statistics.median(values) for values in zip(*(vars(cost).values() for cost in costs))))


def compare_with_peer(options: argparse.Namespace, folder: Path) -> None:
    trace = options.trace or write_mpi_trace(folder / "t.prv", options.megabytes)
    for name, cfg in write_views(folder).items():
        turns = [(measure([options.paramedir, trace, cfg, folder / "theirs.csv"], folder),
                  measure([options.headroom, "view", trace, cfg, folder / "ours.csv"], folder))
                 for _ in range(options.repeat)]
        theirs, ours = (median_cost(costs) for costs in zip(*turns))
        same = filecmp.cmp(folder / "theirs.csv", folder / "ours.csv", shallow=False)
        print(f"{name}: paramedir {theirs.cpu_s:.2f} s, {theirs.memory_mb:.0f} MB; "
              f"headroom {ours.cpu_s:.2f} s, {ours.memory_mb:.0f} MB; "
              f"{theirs.cpu_s / ours.cpu_s:.1f}x less CPU; same bytes: {same}")


def measure_growth(options: argparse.Namespace, folder: Path) -> None:
    small = options.trace or write_mpi_trace(folder / "t.prv", options.megabytes)
    large = options.large_trace or write_mpi_trace(folder / "large.prv", 10 * options.megabytes)
    for name, cfg in write_views(folder).items():
        turns = [[measure([options.headroom, "view", trace, cfg, folder / "out.csv"], folder, ranks)
                  for trace, ranks in ((small, 1), (large, 1), (large, 2))] for _ in range(options.repeat)]
        base, one, two = (median_cost(costs) for costs in zip(*turns))
        print(f"{name}: {base.wall_s:.2f} s; ten times the size {one.wall_s:.2f} s "
              f"({one.wall_s / base.wall_s:.1f}x), {one.memory_mb:.0f} MB; two ranks {two.wall_s:.2f} s "
              f"({one.wall_s / two.wall_s:.2f}x faster), {two.memory_mb:.0f} MB each")


def measure_traffic(options: argparse.Namespace, folder: Path) -> None:
    trace = options.trace or write_mpi_trace(folder / "t.prv", options.megabytes)
    views = write_views(folder)
    views["Running threads"] = write_cfg(folder / "running.cfg", window({"thread": "Useful"}, level="appl"),
                                         histogram())
    monitoring = {"OMPI_MCA_pml": "ob1,monitoring", "OMPI_MCA_pml_monitoring_enable": "1",
                  "OMPI_MCA_pml_monitoring_enable_output": "3",
                  "OMPI_MCA_pml_monitoring_filename": f"{folder}/m"}
    for name, cfg in views.items():
        for ranks in (2, 8, 32):
            run(["mpirun", "-np", ranks, options.headroom, "view", trace, cfg, folder / "out.csv"],
                env=monitoring)
            # E, sender, receiver, "N bytes", "N msgs sent"
            counts = "".join((folder / f"m.{rank}.prof").read_text() for rank in range(ranks))
            pairs = [line.split() for line in counts.splitlines() if line.startswith("E\t")]
            print(f"{name}, {ranks} ranks: {sum(int(pair[3]) for pair in pairs) / 1e6:.1f} MB in "
                  f"{sum(int(pair[5]) for pair in pairs)} messages; "
                  f"{sum(int(pair[3]) for pair in pairs if pair[2] == '0') / 1e6:.1f} MB to rank 0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = {"peer": compare_with_peer, "growth": measure_growth, "traffic": measure_traffic}
    parser.add_argument("headroom")
    parser.add_argument("mode", choices=modes)
    parser.add_argument("paramedir", nargs="?", default="paramedir")
    parser.add_argument("--megabytes", type=float, default=500, help="size of the generated trace")
    parser.add_argument("--trace", type=Path, help="an MPI trace to use in place of the generated one")
    parser.add_argument("--large-trace", type=Path, help="the same for the one ten times as large")
    parser.add_argument("--repeat", type=int, default=3, help="the figures are medians of so many runs")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        modes[options.mode](options, Path(folder))


if __name__ == "__main__":
    main()
