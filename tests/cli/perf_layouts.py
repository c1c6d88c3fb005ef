"""The other forms of a perf_data.Recording: compressed, as a pipe, and with registers and stack dumps."""

import struct

from perf_data import MS, padded

ZSTD_FRAME = b"\x28\xb5\x2f\xfd\x00\x58"  # with a window of 2 MiB, and no end


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def stored_block(data):
    return (len(data) << 3).to_bytes(3, "little") + data


def repeated_block(byte, count):
    return (count << 3 | 2).to_bytes(3, "little") + bytes([byte])


def compress(recording):
    """Into two records, of perf's older and newer kind, with a cut in the middle of an inner one."""
    data = b"".join(recording.records)
    first, second = ZSTD_FRAME + stored_block(data[:100]), stored_block(data[100:])
    recording.records = [record(81, first), record(83, struct.pack("<Q", len(second)) + second)]
    return recording


def attribute(sample_type, register_mask=0):
    """Of the CPU clock in user mode, with times on all records."""
    return struct.pack("<IIQQQQQ32xQ40x", 1, 128, 0, MS, sample_type, 0, 1 << 5 | 1 << 18, register_mask)


def as_pipe(recording, event=attribute(0b1_0010_0111)):
    features = [record(80, struct.pack("<QI", bit, len(padded(text))) + padded(text))
                for bit, text in recording.features.items()]
    return b"".join([b"PERFILE2", struct.pack("<Q", 16), record(64, event + struct.pack("<Q", 7)), *features,
                     record(78, struct.pack("<QQ", 2, 7) + padded("cpu-clock:u")), *recording.records])


DUMPING_EVENT = attribute(0b11_0001_0000_0111, 0xff01ff)


def dumping_sample(recording, time_ms, index, *stack):
    """A sample of DUMPING_EVENT, with `index` in rax. `stack` is as for Recording.sample()."""
    leaf, *callers = [recording.program.address(place) for place in stack]
    registers = [index, 1, 4096, 1 << 24, 2 << 24, 3 << 24, 0, 0x7ffc0000, leaf, *range(8)]
    dump = struct.pack(f"<{len(callers) + 1}Q", *callers, 0)
    size = struct.pack("<Q", len(dump))
    return record(9, struct.pack("<QIIQQ18Q", leaf, recording.pid, recording.pid, time_ms * MS, MS, 2,
                                 *registers) + size + dump + size, misc=2)
