"""Loops among data, with unknown instructions, and without symbols or unwind tables."""

import json
import re
from pathlib import Path

import pytest
from harness import analyze, diagnostics, headroom, metrics, run, table
from perf_data import SOURCE, Program, Recording

SOURCES = Path(__file__).parent / "loops"
LIBRARY = ["-fPIC", "-shared", "-nostdlib"]
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
ARM_GCC = "aarch64-linux-gnu-gcc"


def loops(binary, *options):
    result = headroom("loops", binary, *options, "--format", "json")
    return json.loads(result.stdout), "".join(re.findall(r".*was not read.*", result.stderr))


def assembled(folder, text, compiler="gcc"):
    (folder / "code.s").write_text(text)
    run([compiler, *LIBRARY, folder / "code.s", "-o", folder / "code.so"])
    return folder / "code.so"


def function(name, body):
    return f".globl {name}\n.type {name}, %function\n{name}:\n{body}\n.size {name}, .-{name}\n"


def test_loops_among_data_are_found(tmp_path):
    rows, warning = loops(assembled(tmp_path, (SOURCES / "data_in_code.s").read_text()))
    assert [(row["function"], row["instructions"]) for row in rows] == [
        ("after_invalid_bytes", 3), ("after_valid_bytes", 3), ("after_data_like_a_loop", 3),
        ("around_data", 4), ("after_called_data", 3), ("after_computed_jump", 3),
        ("through_table_in_code", 11), ("unknown_old", 5), ("unknown_new", 4)]
    assert all(row["cycles"] == 3 for row in rows[:6])
    for row in rows[-2:]:
        assert (row["cycles"], row["note"]) == (None, "has an instruction that LLVM cannot decode")
    assert "in 7 functions" in warning


def test_unknown_arm_instruction(tmp_path):
    body = "b 1f; .word -1, 0x17ffffff, -1; 1: .inst 0x8e201c00; subs x0, x0, 1; b.ne 1b; ret"
    (row,), warning = loops(assembled(tmp_path, function("kernel", body), ARM_GCC))
    assert (row["instructions"], row["cycles"]) == (3, None)
    assert "37.5% of the code was not read: 12 bytes in kernel" in warning


def test_dead_end_is_reported(tmp_path):
    binary = assembled(tmp_path, function("broken", "1: nop\n.byte 6, 7\ndec %rdi\njnz 1b\nret") +
                       function("sound", "1: dec %rdi\njnz 1b\nret"))
    rows, warning = loops(binary)
    assert [row["function"] for row in rows] == ["sound"]
    assert "13.3% of the code was not read: 2 bytes in broken" in warning
    assert loops(binary, "--listing")[1] == warning
    assert loops(binary, "--function", "sound")[1] == ""


def test_loop_after_the_first_mebibyte(tmp_path):
    body = ".rept 110000\nmovabs $1 << 40, %rax\n.endr\n1: dec %rdi\njnz 1b\nret"
    (row,), warning = loops(assembled(tmp_path, function("long_function", body)))
    assert (row["instructions"], warning) == (2, "")


@pytest.mark.parametrize("command", [
    "gcc -O0", "gcc -O2 -fno-reorder-blocks-and-partition", "gcc -Os", "clang-19 -O2 -ffunction-sections",
    f"{ARM_GCC} -O2", "clang-19 --target=aarch64-linux-gnu -O1"])
def test_stripped_code_without_unwind_tables_has_the_same_loops(tmp_path, command):
    sources = [SOURCES / "flow.c", SOURCES / "kernels.c", "-fno-inline", *NO_TABLES, *LIBRARY]
    (tmp_path / "exports").write_text("{ local: *; };")
    for name, flags in [("named", []), ("bare", ["-s"])]:
        run([*command.split(), *sources, *flags, "-Wl,--version-script=exports", "-o", name], cwd=tmp_path)
    (named, _), (bare, warning) = loops(tmp_path / "named"), loops(tmp_path / "bare")
    assert len(named) > 15 and warning == ""
    assert all(row["function"].startswith("0x") for row in bare)
    assert [(row["start"], row["ranges"]) for row in bare] == [(row["start"], row["ranges"]) for row in named]


def test_program_without_section_headers(tmp_path):
    binary = assembled(tmp_path, function("kernel", "1: dec %rdi\njnz 1b\nret"))
    (before,), _ = loops(binary)
    content = bytearray(binary.read_bytes())
    content[0x28:0x30], content[0x3c:0x40] = bytes(8), bytes(4)
    binary.write_bytes(content)
    assert [row["ranges"] for row in loops(binary)[0]] == [before["ranges"]]


@pytest.mark.parametrize("unread_pct, severity, loops_pct, ranks", [
    (3, "note", 97, 1), (40, "warning", None, 1), (40, "warning", None, 2)])
def test_time_in_unread_code_is_reported(tmp_path, unread_pct, severity, loops_pct, ranks):
    program = Program(tmp_path / "bin", source=SOURCE.replace("    inc %rax", "    .byte 6, 7\n    inc %rax"))
    recording = Recording(program).sample(unread_pct, "in_triad").sample(100 - unread_pct, "in_inner")
    store = analyze(tmp_path, recording.end(110).write(tmp_path / "perf.data"), ranks=ranks)
    found = diagnostics(store)["unread_code"]
    assert found["severity"] == severity
    assert found["message"].startswith(f"{unread_pct}.0% of the time") and "in triad" in found["message"]
    assert metrics(store)["loops_pct"] == (loops_pct and pytest.approx(loops_pct))


def test_a_sampled_loop_is_found_without_symbols_or_unwind_tables(tmp_path):
    program = Program(tmp_path / "bin")
    run(["strip", program.path])
    recording = Recording(program).sample(60, "in_triad").sample(40, "in_inner")
    store = analyze(tmp_path, recording.end(110).write(tmp_path / "perf.data"))
    assert [row["samples"] for row in table(store, "loops")] == [60, 40, 0]
    assert "unread_code" not in diagnostics(store)
