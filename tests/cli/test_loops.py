"""`headroom loops` on small programs that each test compiles."""

import functools
import random
import re
from pathlib import Path

import pytest
from harness import assert_golden, headroom, printed_table, run

SOURCES = Path(__file__).parent / "loops"
GCC = "gcc"
CLANG = "clang-19"
ARM_GCC = "aarch64-linux-gnu-gcc"
ARM_CLANG = "clang-19 --target=aarch64-linux-gnu"
COMPILERS = [GCC, CLANG, ARM_GCC, ARM_CLANG]
LIBRARY = "-fPIC -shared -nostdlib"
SCALAR = f"-g -O2 -fno-tree-vectorize -fno-unroll-loops {LIBRARY}"
CYCLES = ["cycles", "cycles_no_scalar_int", "cycles_fp_vector", "cycles_full_vector", "cycles_fp_only"]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def compiled(compiler, source, flags=SCALAR):
        binary = tmp_path_factory.mktemp("build") / "binary"
        run([*compiler.split(), SOURCES / source, *flags.split(), "-o", binary], cwd=binary.parent)
        return binary
    return compiled


@functools.cache
def loops(binary, *options):
    return printed_table("loops", binary, *options)


def loops_in(binary, function, *options):
    return [row for row in loops(binary, *options) if row["function"] == function]


def loop_in(binary, function, *options):
    (row,) = loops_in(binary, function, *options)
    return row


def tagged(source, tag):
    """FILE:FIRST-LAST of the lines whose comment holds the tag."""
    lines = enumerate((SOURCES / source).read_text().splitlines(), 1)
    numbers = [number for number, line in lines if re.search(rf"\S +(/\*|//|!)[ \w]* {tag}\b", line)]
    return f"{source}:{numbers[0]}" + (f"-{numbers[-1]}" if len(numbers) > 1 else "")


def strides(row):
    return {kind: row[f"streams_{kind}"] for kind in ["unit", "constant", "unknown", "indirect"]
            if row[f"streams_{kind}"]}


def shape(rows):
    return [[row[key] for key in ["start", "parent", "ranges", "level", "paths", "cycles"]] for row in rows]


def stripped(binary, folder):
    run(["strip", binary, "-o", folder / "stripped"])
    return folder / "stripped"


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_nest_and_source_lines(build, compiler, level):
    binary = build(compiler, "kernels.c", SCALAR.replace("-O2", level))
    outer, middle, inner = nest = loops_in(binary, "sweep")
    assert [row["level"] for row in nest] == ["outermost", "inbetween", "innermost"]
    assert [row["parent"] for row in nest] == [None, outer["start"], middle["start"]]
    assert [row["source"] for row in nest] == [tagged("kernels.c", row["level"]) for row in nest]
    triad = loop_in(binary, "triad")
    assert (triad["level"], triad["source"], triad["paths"]) == ("single", tagged("kernels.c", "triad"), 1)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_strides(build, compiler, level):
    binary = build(compiler, "kernels.c", SCALAR.replace("-O2", level))
    assert strides(loop_in(binary, "triad")) == {"unit": 3}
    assert strides(loop_in(binary, "every_fourth")) == {"unit": 1, "constant": 1}
    assert strides(loop_in(binary, "column")) == {"unit": 1, "unknown": 1}
    assert strides(loop_in(binary, "lookup")) == {"unit": 2, "indirect": 1}
    assert strides(loop_in(binary, "length")) == {"indirect": 1}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_scalar_loops(build, compiler):
    binary = build(compiler, "kernels.c")
    for name in ["triad", "magnitude"]:  # the second masks scalars with packed instructions
        row = loop_in(binary, name)
        assert (row["vector_pct"], row["vector_efficiency_pct"]) == (0, 25)
    assert loop_in(binary, "scale_floats")["vector_efficiency_pct"] == 12.5
    assert loop_in(binary, "every_fourth")["array_access_pct"] == (100 + 75) / 2
    speedup = {row["function"]: row["speedup_full_vector"] for row in loops(binary)}
    assert speedup["length"] == 1 <= speedup["lookup"] < 2
    assert 2 < speedup["triad"] <= 4 < speedup["scale_floats"] <= 8
    assert loop_in(binary, "roots")["note"] == "without rarely taken paths"
    sines = loop_in(binary, "sines")
    assert (sines["calls"], sines["note"]) == (1, "without the called functions")


@pytest.mark.parametrize("compiler, flags, cpu, efficiency", [
    (GCC, "-march=haswell", "haswell", 100),
    (GCC, "-march=haswell -funroll-loops", "skylake-avx512", 50),
    (CLANG, "-march=skylake-avx512 -mprefer-vector-width=512", "skylake-avx512", 100),
    (ARM_GCC, "", "neoverse-v1", 50),
    (ARM_CLANG, "", "neoverse-n1", 100),
    (ARM_GCC, "-march=armv8.2-a+sve", "a64fx", 100),
    (ARM_CLANG, "-mcpu=neoverse-v1", "neoverse-v1", 100),
])
def test_vectorised_loops(build, compiler, flags, cpu, efficiency):
    binary = build(compiler, "kernels.c", f"-O3 {flags} {LIBRARY}")
    main = max(loops_in(binary, "triad", "--cpu", cpu), key=lambda row: row["vector_efficiency_pct"])
    assert (main["vector_pct"], main["vector_efficiency_pct"]) == (100, efficiency)
    assert strides(main) == {"unit": 3}
    assert 1 <= main["speedup_full_vector"] <= 100 / efficiency


@pytest.mark.parametrize("compiler", COMPILERS)
def test_lines_through_inlining(build, compiler):
    row = loop_in(build(compiler, "inlined.cc"), "solver::solve")
    assert row["source"] == tagged("inlined.cc", "loop")
    assert row["inlined_at"].split() == [tagged("inlined.cc", tag) for tag in ["inner_call", "outer_call"]]
    listing = loops(build(compiler, "inlined.cc"), "--listing")
    assert len(listing) == row["instructions"]
    (divide,) = (line for line in listing if "div" in line["instruction"])
    assert divide["source"] == tagged("inlined.cc", "body")


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gz", "-gsplit-dwarf", "-flto"])
def test_forms_of_debug_information(build, flags):
    row = loop_in(build(GCC, "inlined.cc", f"{SCALAR} {flags}"), "solver::solve")
    assert (row["source"], len(row["inlined_at"].split())) == (tagged("inlined.cc", "loop"), 2)
    assert "-O2" in row["flags"].split()


def test_separate_debug_file(build, tmp_path):
    binary = build(GCC, "inlined.cc")
    run(["objcopy", "--only-keep-debug", binary, tmp_path / "binary.debug"])
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=binary.debug", binary, "binary"], cwd=tmp_path)
    assert loops(tmp_path / "binary") == loops(binary)
    assert "no code" in headroom("loops", tmp_path / "binary.debug", status=2).stderr


def test_fortran(build):
    binary = build("gfortran", "stencil.f90")
    outer, inner = loops(binary, "--function", "RELAX")
    assert outer["source"] == tagged("stencil.f90", "outermost")
    assert inner["source"] == tagged("stencil.f90", "innermost")
    assert (inner["function"], set(strides(inner))) == ("stencil::relax", {"unit"})
    assert inner["compiler"].startswith("GNU Fortran")
    assert [strides(row) for row in loops(binary, "--function", "scale_row")] == [{"unknown": 1}]


@pytest.mark.parametrize("compiler, flags", [
    *[(compiler, f"{level} {LIBRARY}") for compiler in COMPILERS for level in ["-O0", "-O2"]],
    (GCC, "-O2 -fno-pie -no-pie -nostdlib -Wl,--unresolved-symbols=ignore-all,-e,dispatch"),
    (GCC, f"-O2 -fcf-protection -fno-plt {LIBRARY}"),
    (ARM_GCC, f"-O2 -fno-bit-tests --param case-values-threshold=4 -mbranch-protection=standard {LIBRARY}"),
    (ARM_CLANG, f"-O2 -mllvm -aarch64-min-jump-table-entries=4 {LIBRARY}"),
])
def test_jump_tables(build, compiler, flags):
    binary = build(compiler, "flow.c", flags)
    assert loop_in(binary, "dispatch")["calls"] == 7
    if not (compiler.startswith(CLANG) and "-O0" in flags):  # which passes the target through the stack
        assert sum(row["calls"] for row in loops_in(binary, "interpret")) == 3


@pytest.mark.parametrize("compiler, flags", [
    (GCC, LIBRARY),
    (GCC, f"{LIBRARY} -fcf-protection -Wl,-z,ibtplt"),
    (ARM_GCC, LIBRARY),
    (ARM_GCC, "-no-pie -nostartfiles -mbranch-protection=bti -Wl,-z,force-bti,-e,sines -lm"),
    (ARM_GCC, f"{LIBRARY} -Wl,-z,pac-plt"),
])
def test_calls_through_stubs_are_named(build, compiler, flags):
    listing = loops(build(compiler, "kernels.c", f"-O2 {flags}"), "--listing")
    text = "\n".join(line["instruction"] for line in listing)
    assert re.findall(r"<(.*)>", text) == ["sqrt@plt", "sin@plt"]


def test_cold_parts_belong_to_their_loop(build, tmp_path):
    binary = build(GCC, "flow.c")
    cold = re.search(r"0*(\w+) t validate.cold", run(["nm", binary]).stdout)[1]
    row = loop_in(binary, "validate")
    assert (row["calls"], row["paths"]) == (2, 2)
    assert row["ranges"].startswith(f"{cold}-")
    assert row["note"].startswith("without rarely taken paths")
    assert shape(loops(stripped(binary, tmp_path))) == shape(loops(binary))


def test_very_many_paths_are_counted_and_sampled(build):
    row = loop_in(build(GCC, "flow.c"), "branchy")
    assert row["paths"] == 2**40
    assert row["cycles"] > 10
    assert re.match(r"from \d of its paths", row["note"])


def test_results_do_not_depend_on_what_else_is_analysed(build):
    binary = build(GCC, "kernels.c")
    for name in {row["function"] for row in loops(binary)}:
        assert loops(binary, "--function", name) == loops_in(binary, name)


@pytest.mark.parametrize("compiler, flags, name, recorded", [
    (GCC, "-g", "GNU C", True),
    (GCC, "-frecord-gcc-switches", "GNU C", True),
    (GCC, "", "GCC: ", False),
    (CLANG, "-g", "clang version", False),
    (CLANG, "-g -grecord-command-line", "clang version", True),
    (CLANG, "-frecord-command-line", "clang version", True),
])
def test_compiler_and_flags(build, compiler, flags, name, recorded):
    row = loops(build(compiler, "inlined.cc", f"-O2 -march=haswell {flags} {LIBRARY}"))[0]
    assert name in row["compiler"] and "/" not in row["compiler"]
    assert {"-O2", "-march=haswell"} <= set(row["flags"].split()) if recorded else row["flags"] is None


@pytest.mark.parametrize("compiler, source, cpu", [
    (GCC, "x86_64.s", "haswell"), (ARM_GCC, "aarch64.s", "neoverse-v1")])
def test_costs_of_fixed_code(build, compiler, source, cpu):
    lines = []
    for row in loops(build(compiler, source, LIBRARY), "--cpu", cpu):
        cycles = [row[key] and round(row[key], 2) for key in CYCLES]
        lines.append(f"{row['function']} {cycles} {row['vector_pct']} {strides(row)} {row['note'] or '-'}\n")
    assert_golden(f"loops_{Path(source).stem}.txt", "".join(lines))


def test_what_ifs_cost_real_instructions(build):
    binary = build(GCC, "x86_64.s", LIBRARY)
    # llvm-mca-19 -mcpu=haswell gives 3, 14 and 28 cycles an iteration.
    names = ["ordered_sum", "divide", "divide_avx"]
    ordered_sum, divide, divide_avx = (loop_in(binary, name, "--cpu", "haswell") for name in names)
    assert [row["cycles"] for row in (ordered_sum, divide, divide_avx)] == [3, 14, 28]
    assert divide["cycles_full_vector"] == divide_avx["cycles"] / 4
    assert divide_avx["speedup_full_vector"] == 1
    assert loop_in(binary, "integer_chain")["speedup_no_scalar_int"] > 2
    assert loop_in(binary, "scale_sse")["cycles_fp_only"] <= 1


def test_widening_sse_code_makes_up_no_chain(build):
    binary = build(GCC, "x86_64.s", LIBRARY)
    loop, divider = (loop_in(binary, name, "--cpu", "znver4")
                     for name in ("ordered_sum_of_quotients", "divide_avx512"))
    assert loop["cycles_full_vector"] == pytest.approx(divider["cycles"] / 4, rel=0.05)


def test_target_sets_the_vectors_and_the_cpu_the_cycles(build):
    binary = build(GCC, "x86_64.s", LIBRARY)

    def on_skylake(function, *options):
        return loop_in(binary, function, "--cpu", "skylake-avx512", *options)

    own = on_skylake("divide")
    narrower = on_skylake("divide", "--target", "x86-64-v3")
    assert narrower["cycles"] == own["cycles"]
    assert narrower["cycles_full_vector"] == on_skylake("divide_avx")["cycles"] / 4
    assert on_skylake("ordered_sum", "--target", "x86-64")["speedup_full_vector"] == 2
    wider = loop_in(binary, "divide", "--cpu", "haswell", "--target", "skylake-avx512")
    assert (wider["cycles"], wider["speedup_full_vector"]) == (14, pytest.approx(own["speedup_full_vector"]))


def test_code_that_cannot_be_costed_has_no_figures(build):
    binary = build(GCC, "x86_64.s", LIBRARY)
    for row in [loop_in(binary, "divide_avx512", "--cpu", "haswell"), loop_in(binary, "extended_precision")]:
        assert (row["cycles"], row["speedup_full_vector"]) == (None, None) and row["note"]
    assert loop_in(binary, "divide_avx512")["cpu"] == "x86-64-v4"
    assert loops_in(binary, "undecodable") == loops_in(binary, "no_loop") == []
    assert loop_in(binary, "two_entries")["note"] == "has several entries"


def test_bad_input(build, tmp_path):
    binary = build(GCC, "x86_64.s", LIBRARY)
    other = tmp_path / "other"
    other.write_bytes(binary.read_bytes()[:18] + bytes([21, 0]) + binary.read_bytes()[20:])
    for arguments, message in [
        ([tmp_path / "missing"], "missing"),
        ([SOURCES / "flow.c"], "not an ELF file"),
        ([build(GCC, "x86_64.s", "-c")], "link it"),
        ([other], "holds ppc64 code"),
        ([binary, "--cpu", "zenver3"], "did you mean znver3?"),
        ([binary, "--cpu", "a64fx"], "which a64fx does not run"),
        ([binary, "--function", "absent"], "no function named 'absent'"),
    ]:
        result = headroom("loops", *arguments, status=2)
        assert message in result.stderr and result.stdout == ""


def test_damaged_binaries_give_a_table_or_a_message(build, tmp_path):
    generator = random.Random(1)
    contents = []
    for compiler in [GCC, ARM_GCC] * 10:
        whole = build(compiler, "flow.c").read_bytes()
        changed = bytearray(build(compiler, "flow.c", f"-O2 {LIBRARY}").read_bytes())
        for offset in generator.sample([offset for offset, byte in enumerate(changed) if byte], 40):
            changed[offset] = generator.randrange(256)
        contents += [changed, whole[:generator.randrange(len(whole))]]
    for content in contents:
        (tmp_path / "damaged").write_bytes(content)
        result = headroom("loops", tmp_path / "damaged", status=None)
        assert result.returncode in (0, 2) and "internal error" not in result.stderr, result.stderr
