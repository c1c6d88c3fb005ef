"""`record` turns the jitdump that a process has mapped into its perf map."""

import struct

import pytest

from harness import table
from test_probe import analysed, build, record

CODE = 0x2000_0000  # where probe/jit_dump.c puts it


def dump_record(kind, body):
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


def load(index, address, name):
    return dump_record(0, struct.pack("<IIQQQQ", 1, 1, address, address, 32, index) + name + b"CODE" * 8)


DUMP = b"".join([
    struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, 1, 0, 0),
    load(1, CODE, b"replaced\0"),
    dump_record(2, b"source lines"),
    load(2, 0x1000, b"julia_step!\n0 ffffffffff forged\0"),
    load(3, 0x2000, b"endless"),
    dump_record(1, struct.pack("<IIQQQQQ", 1, 1, CODE, 0x1000, CODE, 32, 2)),
    load(4, CODE, b"cut short\0")[:-1]])
NAME = "julia_step! 0 ffffffffff forged"


def recorded(home, here, dump, *options):
    (here / "bytes").write_bytes(dump)
    script = "cp bytes jit-1.dump && exec $0 jit-1.dump"  # so that it belongs to the user who records
    errors = record(home, here, *options, "--", "sh", "-c", script, build(here, "jit_dump")).stderr
    return errors, [path.read_text() for path in (here / "run" / "binaries").glob("perf-*.map")]


@pytest.mark.parametrize("sampler", ["timers", "perf"])
def test_a_dump_names_code_and_keeps_none_of_it(home, here, sampler):
    errors, maps = recorded(home, here, DUMP, "--sampler", sampler)
    assert "jit-1.dump" not in errors
    assert maps == [f"{CODE:x} 20 replaced\n1000 20 {NAME}\n2000 20 endless\n{CODE:x} 20 {NAME}\n"]
    assert any(row["function"] == "callee" and row["callers"].startswith(f"{NAME} <- main")
               for row in table(analysed(here), "stacks"))


def test_a_file_that_is_no_dump_is_told(home, here):
    errors, maps = recorded(home, here, DUMP[4:])
    assert "jit-1.dump gives generated code no names: it is no jitdump" in errors and not maps
