"""Different functions of one name, in programs whose functions each burn a known CPU time."""

import pytest

from harness import analyze, headroom, run, table
from report_text import listed_functions

HEADER = """#include <time.h>
#define APART __attribute__((noinline))
#define INLINE __attribute__((always_inline)) inline
#define BURN(tenths) { \\
  volatile double x = 1; \\
  for (const clock_t start = clock(); clock() - start < tenths * CLOCKS_PER_SEC / 10;) \\
    for (int i = 0; i < 200000; ++i) x = x * 0.5 + tenths; \\
}
static APART void shared() BURN(0.5)
"""
UNIT = """#include "../burn.h"
static APART void kernel() BURN({tenths})
static INLINE void step() BURN({tenths})
void {name}() {{ kernel(); step(); shared(); }}
"""
MAIN = """#include "burn.h"
void heat();
void fluid();
APART void norm(int) BURN(1)
APART void norm(float) BURN(2)
INLINE void scale(int) BURN(1)
INLINE void scale(float) BURN(2)
static INLINE void both(
    int)
{
  BURN(0.5)
}
void (*volatile pointer)(int) = both;
int main() { heat(); fluid(); norm(1); norm(1.f); scale(1); scale(1.f); both(1); pointer(1); }
"""


def recorded(folder, compiler, *flags):
    folder.mkdir()
    (folder / "burn.h").write_text(HEADER)
    (folder / "main.cc").write_text(MAIN)
    for name, tenths in [("heat", 1), ("fluid", 2)]:
        (folder / name).mkdir()
        (folder / name / "util.cc").write_text(UNIT.format(name=name, tenths=tenths))
    run([compiler, "-O1", *flags, "main.cc", "heat/util.cc", "fluid/util.cc", "-o", "program"], cwd=folder)
    headroom("record", "-o", folder / "run", "--no-calibration", "--", folder / "program")
    return folder / "run"


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    made = {}

    def recording_of(compiler):
        if compiler not in made:
            made[compiler] = recorded(tmp_path_factory.mktemp("namesakes") / "build", compiler, "-g")
        return made[compiler]
    return recording_of


def check_times(store, expected):
    rows = table(store, "hotspots")
    times = {name: sum(row["self_s"] for row in rows if row["function"] == name) for name in expected}
    assert times == pytest.approx(expected, abs=0.035)


@pytest.mark.parametrize("compiler, ranks", [("g++", 1), ("g++", 2), ("clang++-19", 1)])
def test_namesakes_stay_apart_and_copies_together(recordings, tmp_path, compiler, ranks):
    check_times(analyze(tmp_path, recordings(compiler), ranks=ranks), {
        "kernel [heat/util.cc]": 0.1, "kernel [fluid/util.cc]": 0.2, "step [heat/util.cc]": 0.1,
        "step [fluid/util.cc]": 0.2, "norm(int)": 0.1, "norm(float)": 0.2, "scale(int)": 0.1,
        "scale(float)": 0.2, "shared": 0.1, "both": 0.1})


def test_symbols_alone_tell_them_apart(tmp_path):
    check_times(analyze(tmp_path, recorded(tmp_path / "build", "g++")), {
        "kernel [util.cc #1]": 0.1, "kernel [util.cc #2]": 0.2, "norm(int)": 0.1, "norm(float)": 0.2})


def test_each_is_compared_with_itself_in_another_build(recordings, tmp_path):
    store = analyze(tmp_path, recordings("g++"), recordings("clang++-19"))
    times = {row["function"]: (row["reference_s"], row["self_s"])
             for row in table(store, "differences") if row["kind"] == "function"}
    for name, seconds in [("kernel [heat/util.cc]", 0.1), ("kernel [fluid/util.cc]", 0.2),
                          ("norm(int)", 0.1), ("norm(float)", 0.2)]:
        assert times[name] == pytest.approx((seconds, seconds), abs=0.035)
    assert {"norm(int)", "norm(float)"} <= set(listed_functions(store))
