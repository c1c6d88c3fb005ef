"""Writes raw ovni traces, in the layout of any generation."""

import json
import struct
from dataclasses import dataclass, field
from pathlib import Path

# The releases that stand for each generation, and the nOS-V model that they require.
RELEASES = {2: ("1.10.0", "2.1.0"), 3: ("1.14.0", "2.7.0")}


def event(clock: int, code: str, payload: bytes = b"") -> bytes:
    return struct.pack("<B3sq", max(len(payload) - 1, 0), code.encode(), clock) + payload


def jumbo(clock: int, code: str, payload: bytes) -> bytes:
    return struct.pack("<B3sqI", 0x13, code.encode(), clock, len(payload)) + payload


def ints(clock: int, code: str, *numbers: int) -> bytes:
    return event(clock, code, struct.pack(f"<{len(numbers)}i", *numbers))


def start(clock: int, cpu: int) -> bytes:
    return ints(clock, "OHx", cpu, -1, 0, 0)


def task_type(clock: int, number: int, label: str, code: str = "VYc") -> bytes:
    return jumbo(clock, code, struct.pack("<I", number) + label.encode() + b"\0")


def mark(clock: int, code: str, number: int, value: int) -> bytes:
    return event(clock, code, struct.pack("<qi", value, number))


@dataclass
class Thread:
    tid: int
    events: list[bytes]
    pid: int = 100
    loom: str = "node1.0"
    app: int = 1
    cpus: tuple[int, ...] = (0, 1)
    metadata: dict[str, object] = field(default_factory=dict)


def write_trace(folder: Path, threads: list[Thread], generation: int = 3) -> Path:
    for thread in threads:
        process = folder / f"loom.{thread.loom}" / f"proc.{thread.pid}"
        name = {0: "thread.{}", 3: "thread.{}/stream.obs"}.get(generation, "thread.{}.obs")
        stream = process / name.format(thread.tid)
        stream.parent.mkdir(parents=True, exist_ok=True)
        stream.write_bytes((b"ovni\1\0\0\0" if generation > 0 else b"") + b"".join(thread.events))

        cpus = [{"index": index, "phyid": number} for index, number in enumerate(thread.cpus)]
        if generation < 3:
            version = {"version": generation} if generation > 0 else {}
            metadata = {**version, "app_id": thread.app, "cpus": cpus}
            (process / "metadata.json").write_text(json.dumps(metadata))
        if generation < 2:
            continue
        release, model = RELEASES[generation]
        ovni: dict[str, object] = {"lib": {"version": release, "commit": ""}, "finished": 1,
                                   "require": {"ovni": "1.1.0", "nosv": model}}
        if generation == 3:
            ovni |= {"part": "thread", "tid": thread.tid, "pid": thread.pid, "loom": thread.loom,
                     "app_id": thread.app, "loom_cpus": cpus}
        kept = {key: value for key, value in (ovni | thread.metadata).items() if value is not None}
        stream.with_suffix(".json").write_text(json.dumps({"version": generation, "ovni": kept}))
    return folder


def two_workers(at: int = 5000, loom: str = "node1.0", stencil_ns: int = 300) -> list[Thread]:
    """1000 ns on two CPUs. One thread runs 'main', which pauses for 'stencil'; the other waits for work,
    sleeps, and is then moved to the virtual CPU."""
    end = at + 200 + stencil_ns
    first = [start(at, 0), task_type(at + 1, 1, "main"), task_type(at + 2, 2, "stencil"),
             ints(at + 3, "VTc", 7, 1), ints(at + 100, "VTx", 7, 0), ints(at + 150, "VTc", 8, 2),
             ints(at + 200, "VTp", 7, 0), ints(at + 200, "VTx", 8, 0), ints(end, "VTe", 8, 0),
             ints(end, "VTr", 7, 0), ints(at + 700, "OAr", -1, 12), ints(at + 800, "VTe", 7, 0),
             event(at + 1000, "OHe")]
    second = [start(at + 50, 1), event(at + 60, "VHw"), event(at + 100, "VSh"), event(at + 400, "VSf"),
              event(at + 450, "OHc"), event(at + 460, "OHp"), event(at + 750, "OHr"), event(at + 850, "VHW"),
              event(at + 900, "OHe")]
    return [Thread(11, first, loom=loom), Thread(12, second, loom=loom)]
