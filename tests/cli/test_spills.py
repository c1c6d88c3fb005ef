"""Of the stack, a recording holds what loops keep there, and not the data beside it."""

import re
import struct

import pytest
from pytest import approx

import harness
from test_estimates import by_function
from test_probe import analysed, build, record

TRIPS = 123457


def spilled_words(here):
    """All values in the raw data of the samples, from perf's dump of each record's bytes."""
    dump = harness.run(["perf", "script", "-f", "-D", "-i", here / "run" / "rank0.data"]).stdout
    words = set()
    for block in dump.split("raw event:")[1:]:
        data = bytes.fromhex("".join(re.findall(r"^\.  \w{4}: ((?: \w\w)+)", block, re.MULTILINE)))
        if struct.unpack_from("<I", data) == (9,) and struct.unpack_from("<Q", data, 8) == (1,):
            raw = 56 + 8 * struct.unpack_from("<Q", data, 48)[0]
            spills = data[raw + 4:raw + struct.unpack_from("<I", data, raw)[0]]
            words |= {value for _, value in struct.iter_unpack("<II", spills)}
    return words


@pytest.mark.parametrize("sampler", ["timers", "perf"])
def test_a_bound_on_the_stack_gives_exact_trips(home, here, sampler):
    record(home, here, "--sampler", sampler, "--", build(here, "spills"))
    loop = by_function(analysed(here))["sweep"]
    assert loop["trips"] == TRIPS
    assert loop["working_set_bytes"] == approx(8 * TRIPS, rel=0.1)

    words = spilled_words(here)
    text_and_real = struct.unpack("<4I", struct.pack("<Qd", 0x6d6173656e65706f, 1234.5678))
    assert TRIPS in words and not words.intersection(text_and_real)
    # Nearby code, such as libc's, reads at fixed distances that may hit single elements of the array.
    elements = words.intersection(range(0x0badcafe, 0x0badcafe + 64))
    assert len(elements) < 64 / 2
