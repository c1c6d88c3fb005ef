"""One program, with its debug information in each of the forms in which that is shipped."""

import os
import re
import shutil

import pytest

from harness import run

SOURCE = """#include "smooth.h"
extern "C" __attribute__((noinline)) void light(long n, double* values);
static __attribute__((noinline)) void heavy(long n, double* values) {
  solver::Grid{n, values}.cycle();
}
double values[1000];
volatile long count = 1000;
int main(int argc, char**) {
  for (long left = argc > 1 ? 20000 : 1; left > 0; --left) heavy(count, values);
  light(count, values);
}
"""
HEADER = """#define INLINE __attribute__((always_inline)) inline
namespace solver {
struct Grid {
  long n;
  double* values;
  INLINE void smooth() {
    for (long i = 0; i < n; ++i) values[i] = (values[i] + 1) / (values[i ? i - 1 : 0] + 3);
  }
  INLINE void cycle() { smooth(); }
};
}
"""
SECOND = """#include "smooth.h"
extern "C" void light(long n, double* values) { solver::Grid{n, values}.cycle(); }
"""


def built(options, compiler="g++", link="-Wl,--build-id"):
    if compiler != "g++":
        options += " -grecord-command-line -fno-unroll-loops"
    return f"{compiler} -O2 -g {options} -c light.cc main.cc && gcc {link} light.o main.o -o program"


SPLIT = "-gsplit-dwarf"
CLANG = "clang++-19"
NO_ID = "-Wl,--build-id=none"
SEPARATE = ("objcopy --only-keep-debug program program.dbg && "
            "objcopy --strip-all --add-gnu-debuglink=program.dbg program")
DWZ = "cp program twin && dwz -m common.debug -M common.debug program twin"
MINI = ("objcopy --only-keep-debug program mini && objcopy --strip-debug mini && xz mini && "
        "objcopy --strip-all --add-section .gnu_debugdata=mini.xz program && rm mini.xz")

# The steps that make `program`, and the file that then holds the function `heavy`, or a part of it.
FORMS = {
    "plain": ([built("")], "program"),
    "dwarf 2": ([built("-gdwarf-2")], "program"),
    "dwarf 64": ([built("-gdwarf64")], "program"),
    "clang": ([built("-ffunction-sections", CLANG)], "program"),
    "zlib": ([built(""), "objcopy --compress-debug-sections=zlib-gabi program"], "program"),
    "zstd": ([built(""), "objcopy --compress-debug-sections=zstd program"], "program"),
    "zdebug": ([built(""), "objcopy --compress-debug-sections=zlib-gnu program"], "program"),
    "dwz": ([built(""), "dwz program"], "program"),
    "dwz shared": ([built(""), DWZ], "common.debug"),
    "dwz shared 4": ([built("-gdwarf-4"), DWZ], "common.debug"),
    "debug_sup": ([built(""), DWZ.replace("dwz", "dwz --dwarf-5")], "common.debug"),
    "dwo 4": ([built(f"{SPLIT} -gdwarf-4")], "main.dwo"),
    "dwo 5": ([built(SPLIT)], "main.dwo"),
    "dwo with types": ([built(f"{SPLIT} -fdebug-types-section")], "main.dwo"),
    "dwo compressed": ([built(f"{SPLIT} -gz=zlib-gnu")], "main.dwo"),
    "clang dwo 4": ([built(f"{SPLIT} -gdwarf-4", CLANG)], "main.dwo"),
    "clang dwo 5": ([built(f"{SPLIT} -ffunction-sections", CLANG)], "main.dwo"),
    "clang dwo in the object": ([built(f"{SPLIT}=single", CLANG)], "main.o"),
    "dwp 4": ([built(f"{SPLIT} -gdwarf-4"), "dwp -e program && rm *.dwo"], "program.dwp"),
    "dwp 5": ([built(SPLIT), "llvm-dwp-19 *.dwo -o program.dwp && rm *.dwo"], "program.dwp"),
    "clang dwp 5": ([built(SPLIT, CLANG), "llvm-dwp-19 *.dwo -o program.dwp && rm *.dwo"], "program.dwp"),
    "link": ([built(""), SEPARATE], "program.dbg"),
    "link without id": ([built("", link=NO_ID), SEPARATE], "program.dbg"),
    "link and dwp without id": ([built(f"{SPLIT} -gdwarf-4", link=NO_ID), "dwp -e program && rm *.dwo",
                                 SEPARATE], "program.dwp"),
    "as Debian": ([built(""), DWZ.replace("-M common.debug", "-M ../common.debug"), SEPARATE,
                   "objcopy --compress-debug-sections program.dbg",
                   "objcopy --compress-debug-sections common.debug",
                   "mkdir .debug && mv program.dbg .debug"], ".debug/program.dbg"),
    "MiniDebugInfo": ([built(""), MINI], "program"),
}


def missing_tool(form):
    """Of those that the form needs; None if all are there."""
    script = " && ".join(FORMS[form][0])
    if "zstd" in script and "zstd" not in run(["objcopy", "--help"]).stdout:
        return "an objcopy with zstd"
    tools = re.findall(r"(?<![.\w])(clang\+\+-19|llvm-dwp-19|dwz|dwp|xz) ", script)
    return next((tool for tool in tools if not shutil.which(tool)), None)


def make_form(folder, form):
    """Returns the program."""
    if tool := missing_tool(form):
        pytest.skip(f"needs {tool}")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in {"main.cc": SOURCE, "smooth.h": HEADER, "light.cc": SECOND}.items():
        (folder / name).write_text(text)
    run(["bash", "-c", " && ".join(FORMS[form][0])], cwd=folder, env={"PWD": os.fspath(folder)})
    return folder / "program"


def debug_sections(path):
    """The name, offset and size of each section that only debuggers read."""
    listed = run(["readelf", "-SW", path]).stdout
    return [(name, int(offset, 16), int(size, 16)) for name, offset, size in
            re.findall(r"\] (\.(?:z?debug_|gnu_debug)\S+) +PROGBITS +\w+ (\w+) (\w+)", listed)
            if int(size, 16) > 0]


def mutated(content, sections, random):
    """With one kind of damage: mostly in a debug section, and else anywhere."""
    content = bytearray(content)
    _, offset, size = random.choice([*sections, *sections, ("", 0, len(content))])
    at = offset + random.randrange(size)
    count = min(random.choice([1, 4, 16, 64]), offset + size - at)
    kind = random.randrange(9)
    if kind == 0:
        del content[at:]
    elif kind < 3:
        content[at:at + count] = random.choice([b"\0", b"\xff", b"\x80"]) * count
    elif kind < 6:
        content[at:at + count] = random.randbytes(count)
    else:
        for _ in range(kind - 5):
            content[offset + random.randrange(size)] ^= 1 << random.randrange(8)
    return bytes(content)
