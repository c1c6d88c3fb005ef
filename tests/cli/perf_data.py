"""Writes perf.data files whose every sample is known, and builds the program that they sample."""

import platform
import re
import struct
from pathlib import Path

import pytest

from harness import run

MS = 1_000_000
PROGRAM_BASE = 0x5500_0000_0000
# Libraries that exist on no machine; their samples go by module alone.
LIBRARIES = {"libmpi.so.40": 0x7F00_0000_0000, "libgomp.so.1": 0x7F00_0010_0000,
             "libc.so.6": 0x7F00_0020_0000}
CPU_CLOCK, CYCLES, CACHE_MISSES = (1, 0), (0, 0), (0, 3)

SOURCE = """\
    .text
    .macro function name
    .globl \\name
    .type \\name, @function
\\name:
    .endm

    function main
    mov $100, %ebx
.Lstep:
    call triad
after_triad:
    call nest
after_nest:
    dec %ebx
    jnz .Lstep
    ret
    .size main, .-main

    function triad
    xor %eax, %eax
in_triad:
    movsd (%rsi,%rax,8), %xmm1
    mulsd %xmm0, %xmm1
    addsd (%rdx,%rax,8), %xmm1
    movsd %xmm1, (%rdi,%rax,8)
    inc %rax
    cmp %rcx, %rax
    jne in_triad
    ret
    .size triad, .-triad

    function nest
in_outer:
    xor %eax, %eax
in_inner:
    movups (%rsi,%rax), %xmm1
    addps %xmm0, %xmm1
    movups %xmm1, (%rdi,%rax)
    add $16, %rax
    cmp %rcx, %rax
    jne in_inner
    dec %rdx
    jnz in_outer
    ret
    .size nest, .-nest

    function solve._omp_fn.0
in_region:
    call triad
region_after_triad:
    ret
    .size solve._omp_fn.0, .-solve._omp_fn.0

    function setup
in_setup:
    ret
    .size setup, .-setup
    .section .note.GNU-stack, "", @progbits
"""


class Program:
    """SOURCE, assembled. `places` gives the file offset of each function and label."""

    def __init__(self, folder, name="solver", source=SOURCE):
        if platform.machine() != "x86_64":
            pytest.skip("the sampled program is written for x86-64")
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / name
        (folder / "solver.s").write_text(source)
        run(["gcc", "-g", "-c", folder / "solver.s", "-o", folder / "solver.o"])
        symbols = self.link(folder, [])
        self.places = {name: int(address, 16) for address, name in re.findall(r"(\w+) [tT] (.+)", symbols)}
        # A label would split its function, so the program is linked again without them.
        self.link(folder, ["-Wl,--discard-all"])
        self.build_id = re.search(r"Build ID: (\w+)", run(["readelf", "-n", self.path]).stdout)[1]

    def link(self, folder, options):
        run(["gcc", "-nostdlib", "-pie", "-Wl,-e,main,--build-id", *options, folder / "solver.o",
             "-o", self.path])
        return run(["nm", self.path]).stdout

    def address(self, place):
        return LIBRARIES[place] + 0x100 if place in LIBRARIES else PROGRAM_BASE + self.places[place]


def padded(text):
    data = str(text).encode(errors="surrogateescape") + b"\0"
    return data + bytes(-len(data) % 8)


class Recording:
    """One process, from its exec at time 1 ms. A sample weighs 1 ms."""

    def __init__(self, program, pid=100, event=CPU_CLOCK, with_build_id=True, with_chains=True):
        self.program, self.pid, self.event, self.with_chains = program, pid, event, with_chains
        self.with_build_id = with_build_id
        self.records = []
        self.features = {3: "node1", 4: "6.1.0", 6: "x86_64", 8: "Test CPU", 9: "AuthenticAMD,25,1,1"}
        self.start(pid, program.path.name)

    def record(self, kind, misc, body, time_ms, tid=None):
        body += struct.pack("<IIQ", self.pid, tid or self.pid, int(time_ms * MS))
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def start(self, pid, name, parent=None, time_ms=1):
        """Later records are this process's."""
        self.pid = pid
        if parent:
            self.record(7, 0, struct.pack("<IIIIQ", pid, parent, pid, parent, time_ms * MS), time_ms)
        self.record(3, 1 << 13, struct.pack("<II", pid, pid) + padded(name), time_ms)
        self.map(PROGRAM_BASE + 0x1000, 0x1000, self.program.path,
                 self.program.build_id if self.with_build_id else "", time_ms)
        for library, base in LIBRARIES.items():
            self.map(base, 0, f"/nowhere/{library}", "ab" * 20, time_ms)

    def map(self, address, offset, path, build_id, time_ms):
        identity = struct.pack("<B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
        self.record(10, 2 | (1 << 14 if build_id else 0),
                    struct.pack("<IIQQQ", self.pid, self.pid, address, 0x1000, offset) + identity
                    + struct.pack("<II", 5, 2) + padded(path), time_ms)

    def sample(self, count, *stack, tid=None, time_ms=2):
        """`stack` is the leaf's place, and then the return addresses."""
        addresses = [self.program.address(place) for place in stack]
        body = struct.pack("<QIIQQ", addresses[0], self.pid, tid or self.pid, time_ms * MS, MS)
        if self.with_chains:
            body += struct.pack(f"<Qq{len(addresses)}Q", len(addresses) + 1, -512, *addresses)
        self.records += [struct.pack("<IHH", 9, 2, 8 + len(body)) + body] * count
        return self

    def off_cpu(self, from_ms, until_ms, preempted, tid=None):
        self.record(14, 1 << 13 | (1 << 14 if preempted else 0), b"", from_ms, tid)
        self.record(14, 0, b"", until_ms, tid)
        return self

    def thread(self, tid, from_ms, until_ms):
        for kind, time_ms in ((7, from_ms), (4, until_ms)):
            self.record(kind, 0, struct.pack("<IIIIQ", self.pid, self.pid, tid, self.pid, 0), time_ms)
        return self

    def lose(self, count):
        self.record(2, 0, struct.pack("<QQ", 0, count), 2)
        return self

    def end(self, elapsed_ms):
        self.record(4, 0, struct.pack("<IIIIQ", self.pid, 1, self.pid, 1, 0), 1 + elapsed_ms)
        return self

    def write(self, path):
        sample_type = 0b1_0000_0111 | (0b10_0000 if self.with_chains else 0)  # ip, tid, time, period, chain
        flags = 1 << 5 | 1 << 18  # user mode only; times on all records
        attribute = struct.pack("<IIQQQQQ", self.event[0], 128, self.event[1], MS, sample_type, 0, flags)
        attribute = attribute.ljust(128 + 16, b"\0")
        data = b"".join(self.records)
        data_offset = 104 + len(attribute)
        contents = [text if isinstance(text, bytes) else struct.pack("<I", len(padded(text))) + padded(text)
                    for _, text in sorted(self.features.items())]
        table, offset = b"", data_offset + len(data) + 16 * len(contents)
        for content in contents:
            table += struct.pack("<QQ", offset, len(content))
            offset += len(content)
        header = b"PERFILE2" + struct.pack("<9Q24x", 104, len(attribute), 104, len(attribute), data_offset,
                                           len(data), 0, 0, sum(1 << bit for bit in self.features))
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(header + attribute + data + table + b"".join(contents))
        return path


def write_study(program, folder):
    """Three runs of the same 1,000 ms of work: on one thread, on two with a 1:3 split, and on four ranks."""
    region = ("in_triad", "region_after_triad", "libgomp.so.1")
    serial = Recording(program).sample(600, *region, "after_triad").sample(250, "in_inner", "after_nest")
    serial.sample(50, "in_outer", "after_nest").sample(100, "in_setup").off_cpu(900, 1000, preempted=False)
    serial.end(1100).write(folder / "1x1" / "rank0.data")

    team = Recording(program).sample(150, *region, "after_triad").sample(300, "libgomp.so.1", "after_triad")
    team.sample(250, "in_inner", "after_nest").sample(50, "in_outer", "after_nest").sample(100, "in_setup")
    team.sample(450, *region, tid=103).sample(400, "libgomp.so.1", tid=103)
    team.sample(2, "libc.so.6", "libmpi.so.40", tid=101).off_cpu(800, 850, preempted=False)
    team.end(900).write(folder / "1x2" / "rank0.data")

    for rank in range(4):
        part = Recording(program, pid=200 + rank).sample(120 + 20 * rank, *region, "after_triad")
        part.sample(100, "in_inner", "after_nest").sample(80 - 20 * rank, "libmpi.so.40")
        part.sample(20, "libc.so.6", "libmpi.so.40").off_cpu(300, 350, preempted=False)
        part.end(400 - rank).write(folder / "4x1" / f"rank{rank}.data")
    return [folder / name for name in ("1x1", "1x2", "4x1")]
