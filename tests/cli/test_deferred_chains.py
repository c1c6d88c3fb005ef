"""perf.data whose user call chains come in records of their own (PERF_RECORD_CALLCHAIN_DEFERRED)."""

import struct

from harness import analyze, headroom
from perf_data import MS, Recording

KERNEL_CONTEXT, DEFERRED_CONTEXT, IN_KERNEL = -128, -640, 0xFFFF_FFFF_8100_0000


def sample(recording, place, cookie, tid=100):
    """`place` is None for the kernel."""
    entries = [] if place else [KERNEL_CONTEXT, IN_KERNEL]
    entries += [DEFERRED_CONTEXT, cookie]
    ip = recording.program.address(place) if place else IN_KERNEL
    body = struct.pack(f"<QIIQQQ{len(entries)}Q", ip, recording.pid, tid, 2 * MS, MS, len(entries),
                       *[entry % 2**64 for entry in entries])
    return struct.pack("<IHH", 9, 2 if place else 1, 8 + len(body)) + body


def chain(recording, cookie, *places, tid=100):
    body = struct.pack(f"<QQ{len(places)}QIIQ", cookie, len(places), *map(recording.program.address, places),
                       recording.pid, tid, 3 * MS)
    return struct.pack("<IHH", 22, 2, 8 + len(body)) + body


def stacks(recording, folder):
    store = analyze(folder, recording.end(100).write(folder / "perf.data"))
    headroom("export", store, "-o", folder / "stacks.folded")
    return dict(line.rsplit(" ", 1) for line in (folder / "stacks.folded").read_text().splitlines())


def test_each_sample_gets_the_callers_of_its_cookie(program, tmp_path):
    recording = Recording(program)
    recording.records += [
        chain(recording, 8, "in_triad", "region_after_triad", "after_triad"),  # from another CPU's buffer
        *[sample(recording, "in_triad", 7)] * 3, *[sample(recording, "in_triad", 8)] * 5,
        *[sample(recording, None, 9)] * 7, *[sample(recording, "in_setup", 10)] * 2,
        chain(recording, 9, "in_inner", "after_nest"), chain(recording, 7, "in_triad", "after_triad"),
        chain(recording, 10, "in_setup", "after_nest", tid=101)]
    assert stacks(recording, tmp_path) == {
        "main;triad": "3000", "main;solve._omp_fn.0;triad": "5000", "main;nest;[kernel]": "7000",
        "[truncated stack];setup": "2000"}
