#!/usr/bin/env python3
"""What recording costs a program, beside perf's usual way to get call stacks without frame pointers.

Usage: recording_overhead.py HEADROOM [ROUNDS [PROGRAM ARGUMENT...]]

The program is the demo solver unless one is given. It gets OMP_NUM_THREADS cores, which its recorder shares.
A shared machine's speed drifts by more than recording costs. So the program is started under every recorder,
and the copies take turns on those cores, 50 ms at a time; the wall times of their turns are compared.
Copies differ by about 2% with several threads, so these need some 20 rounds.
"Around it" is the wall time before the program starts and after it ends, without the calibration.
"""

import contextlib
import math
import os
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TURN_S = 0.05


class Copy:
    """The program under one recorder, stopped except in its turns.

    The recorder is left running: waking it for each turn would cost more than its work. Samples wake it
    within the turns; only its polling, about 0.1% of a core, falls on all copies alike.
    """

    def __init__(self, recorder: list[str], program: list[str], folder: Path) -> None:
        folder.mkdir()
        start = time.monotonic()
        # A shell that is never stopped stands between, as perf takes any SIGCHLD for the program's end.
        held = ["sh", "-c", '"$@"; exit', "sh",
                "sh", "-c", 'echo $$; kill -STOP $$; exec "$@" >/dev/null', "sh", *program]
        self.process = subprocess.Popen([*recorder, *held], cwd=folder, stdout=subprocess.PIPE,
                                        stderr=subprocess.DEVNULL)
        assert self.process.stdout
        pid = int(self.process.stdout.readline())
        while Path(f"/proc/{pid}/stat").read_text().split()[2] != "T":
            time.sleep(0.001)
        self.around_s = time.monotonic() - start
        self.program = os.pidfd_open(pid)
        self.folder = folder
        self.wall_s = 0.0
        self.sample_bytes = 0

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):  # the program may end just as its turn does
            signal.pidfd_send_signal(self.program, number)

    def take_turn(self) -> None:
        start = time.monotonic()
        self.send(signal.SIGCONT)
        has_ended = select.select([self.program], [], [], TURN_S)[0]
        end = time.monotonic()
        self.wall_s += end - start
        if not has_ended:
            return self.send(signal.SIGSTOP)
        if self.process.wait() != 0:
            sys.exit(f"failed: {self.process.args!r}")
        self.around_s += time.monotonic() - end
        self.sample_bytes = sum(path.stat().st_size for path in self.folder.rglob("*.data"))
        os.close(self.program)


def run_round(recorders: list[list[str]], program: list[str]) -> list[Copy]:
    with tempfile.TemporaryDirectory() as folder:
        copies = [Copy(words, program, Path(folder) / str(index)) for index, words in enumerate(recorders)]
        while running := [copy for copy in copies if copy.process.returncode is None]:
            for copy in running:
                copy.take_turn()
    return copies


def main() -> None:
    headroom = Path(sys.argv[1]).resolve()
    round_count = int(sys.argv[2]) if len(sys.argv) > 2 else 3
    program = sys.argv[3:] or [str(headroom.with_name("headroom-demo")), "3072", "200"]
    threads = int(os.environ.setdefault("OMP_NUM_THREADS", "1"))
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    record = [str(headroom), "record", "--no-calibration", "-o", "run"]
    recorders: dict[str, list[str]] = {
        "none": [],
        "none, again": [],
        "headroom record --sampler perf": [*record, "--sampler", "perf", "--"],
        "headroom record": [*record, "--"],
        "perf record --call-graph dwarf": ["perf", "record", "-e", "cpu-clock:u", "-F", "249", "-N",
                                           "--call-graph", "dwarf", "--user-callchains", "--switch-events",
                                           "-o", "perf.data", "--"],
    }
    rounds = [run_round(list(recorders.values()), program) for _ in range(round_count)]
    print(f"unrecorded: {statistics.median(copies[0].wall_s for copies in rounds):.2f} s")
    print(f"{'recorder':34}{'wall time':>10}{'its error':>11}{'around it':>11}{'MB a thread-hour':>18}")
    for index, name in enumerate(recorders):
        ratios = [2 * copies[index].wall_s / (copies[0].wall_s + copies[1].wall_s) for copies in rounds]
        error = 1.25 * statistics.stdev(ratios) / math.sqrt(round_count)  # the median's standard error
        own = [copies[index] for copies in rounds]
        around_s = statistics.median(copy.around_s for copy in own)
        bytes_per_s = statistics.median(copy.sample_bytes / copy.wall_s for copy in own)
        print(f"{name:34}{statistics.median(ratios):9.3f}x{error:11.3f}"
              f"{around_s:9.3f} s{3600 * bytes_per_s / threads / 1e6:18.0f}")


if __name__ == "__main__":
    main()
