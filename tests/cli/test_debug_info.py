"""Debug information in all its forms: whole, missing, of another build, and damaged."""

import json
import random
import re
import shutil

import pytest

from debug_forms import FORMS, debug_sections, make_form, mutated
from harness import analyze, diagnostics, headroom, run, table
from perf_data import SOURCE, Program, Recording

WITH_DWARF = [form for form in FORMS if form != "MiniDebugInfo"]
ELSEWHERE = ["dwz shared", "debug_sup", "dwo 5", "clang dwo 4", "dwp 4", "link", "link without id"]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """Gives the program of a form, built once. A test that changes its files must restore them."""
    programs = {}

    def program_of(form):
        if form not in programs:
            programs[form] = make_form(tmp_path_factory.mktemp("form"), form)
        return programs[form]
    return program_of


@pytest.fixture
def replace():
    """Replaces a file's content, or removes the file, until the test ends."""
    originals = {}

    def put(path, content):
        if path not in originals:
            originals[path] = path.read_bytes()
        path.unlink(missing_ok=True)
        if content is not None:
            path.write_bytes(content)
    yield put
    for path, content in originals.items():
        path.write_bytes(content)


def loops_and_messages(program):
    done = headroom("loops", program, "--format", "json", timeout=60)
    return {row["function"].split(".")[0]: row for row in json.loads(done.stdout)}, done.stderr


def places(row):
    return row["source"], row["inlined_at"]


@pytest.mark.parametrize("form", WITH_DWARF)
def test_loops_have_lines_inlining_and_flags(sound, form):
    loops, messages = loops_and_messages(sound(form))
    assert places(loops["heavy"]) == ("smooth.h:7", "smooth.h:9 main.cc:4")
    assert places(loops["light"]) == ("smooth.h:7", "smooth.h:9 light.cc:2")
    assert "-O2" in loops["heavy"]["flags"].split() and messages == ""


def test_mini_debug_info_names_functions(sound):
    loops, messages = loops_and_messages(sound("MiniDebugInfo"))
    assert loops.keys() == {"heavy", "light", "main"} and messages == ""


@pytest.mark.parametrize("form", ["debug_sup", "dwo 5", "link and dwp without id", "as Debian"])
def test_a_recording_needs_no_original(tmp_path, form):
    program = make_form(tmp_path / "build", form)
    headroom("record", "-o", tmp_path / "run", "--no-calibration", "--", program, "long")
    shutil.rmtree(program.parent)
    store = analyze(tmp_path, tmp_path / "run")
    line = table(store, "lines")[0]
    assert (line["function"].split(".")[0], line["inlined_function"]) == ("heavy", "solver::Grid::smooth")
    assert (line["file"], line["line"], line["outer_line"]) == (str(program.parent / "smooth.h"), 7, 4)
    assert not {"missing_symbols", "unreadable_debug_info"} & diagnostics(store).keys()


@pytest.mark.parametrize("form, ranks", [("dwo 5", 2), ("dwp 4", 1), ("dwz shared", 1)])
def test_a_private_debug_file_keeps_its_copy_and_the_results_private(tmp_path, form, ranks):
    program = make_form(tmp_path / "build", form)
    private = program.parent / FORMS[form][1]
    private.chmod(0o600)
    headroom("record", "-o", tmp_path / "run", "--no-calibration", "--", program, "long", umask=0o022)
    copy, = (path for path in (tmp_path / "run" / "binaries").iterdir()
             if path.read_bytes() == private.read_bytes())
    store = analyze(tmp_path, tmp_path / "run", ranks=ranks, umask=0o022)
    assert [path.stat().st_mode & 0o077 for path in (copy, store)] == [0, 0]


@pytest.mark.parametrize("form", ELSEWHERE)
def test_a_missing_file_is_named(sound, replace, form):
    program = sound(form)
    replace(program.parent / FORMS[form][1], None)
    _, messages = loops_and_messages(program)
    assert ("main.dwo" if "dwp" in form else FORMS[form][1]) in messages
    assert "was not found" in messages and "beside the binary" in messages


@pytest.mark.parametrize("form", ELSEWHERE)
def test_a_file_of_another_build_is_refused(sound, replace, tmp_path, form):
    program, name = sound(form), FORMS[form][1]
    for source in ("main.cc", "light.cc", "smooth.h"):
        text = (program.parent / source).read_text()
        (tmp_path / source).write_text(text.replace("cycle", "other").replace("values", "cells"))
    run(["bash", "-c", " && ".join(FORMS[form][0])], cwd=tmp_path)
    replace(program.parent / name, (tmp_path / name).read_bytes())
    loops, messages = loops_and_messages(program)
    assert re.search(f"{name} (does not match|lacks units)", messages)
    assert "heavy" not in loops or not loops["heavy"]["inlined_at"]


@pytest.mark.parametrize("form", ["plain", "zdebug", *ELSEWHERE, "as Debian", "MiniDebugInfo"])
def test_a_zeroed_section_is_reported(sound, replace, form):
    program = sound(form)
    path = program.parent / FORMS[form][1]
    content = path.read_bytes()
    damaged = [section for section in debug_sections(path)
               if re.fullmatch(r"\.z?debug_(info|abbrev)(\.dwo)?|\.gnu_debugdata", section[0])]
    assert damaged
    for _, offset, size in damaged:
        replace(path, content[:offset] + bytes(size) + content[offset + size:])
        assert str(path) in loops_and_messages(program)[1]


@pytest.mark.parametrize("form", ["dwz shared", "dwo 5", "dwp 4", "link"])
def test_a_file_that_is_cut_short_is_reported(sound, replace, form):
    program = sound(form)
    path = program.parent / FORMS[form][1]
    content = path.read_bytes()
    for length in (0, len(content) // 2):
        replace(path, content[:length])
        assert str(path) in loops_and_messages(program)[1]


@pytest.mark.parametrize("form", FORMS)
def test_seeded_damage_never_crashes(sound, replace, form):
    program = sound(form)
    path = program.parent / FORMS[form][1]
    content, sections, seeded = path.read_bytes(), debug_sections(path), random.Random(form)
    for _ in range(4):
        replace(path, mutated(content, sections, seeded))
        done = headroom("loops", program, status=None, timeout=60)
        assert done.returncode == 0 or (done.returncode == 2 and path == program), done.stderr
        assert "internal error" not in done.stderr


def recorded(program, folder):
    recording = Recording(program).sample(70, "in_triad").sample(30, "in_setup")
    return recording.end(110).write(folder / "perf.data")


def test_a_hot_binary_without_names_is_reported(tmp_path):
    program = Program(tmp_path / "bin")
    path = recorded(program, tmp_path)
    (tmp_path / "kept").mkdir()
    shutil.copy(program.path, tmp_path / "kept")
    run(["strip", program.path])
    found = diagnostics(analyze(tmp_path, path))["missing_symbols"]
    assert found["severity"] == "warning"
    assert all(part in found["message"] for part in ("100.0%", str(program.path), "-dbgsym", "-debuginfo"))
    assert "missing_symbols" not in diagnostics(analyze(tmp_path, path, "--search", tmp_path / "kept"))


def test_loops_tells_of_a_binary_without_names(tmp_path):
    program = make_form(tmp_path, "plain")
    run(["strip", program])
    loops, messages = loops_and_messages(program)
    assert len(loops) == 3 and "[missing_symbols]" in messages and "-dbgsym" in messages


def test_a_relative_dwo_path_is_tried_from_above_the_binary(tmp_path):
    make_form(tmp_path, "plain")
    run(["bash", "-c", "mkdir objects bin && g++ -O2 -g -gsplit-dwarf -ffile-prefix-map=$PWD=. -c main.cc "
         "-o objects/main.o && gcc objects/main.o light.o -o bin/program"], cwd=tmp_path)
    loops, messages = loops_and_messages(tmp_path / "bin" / "program")
    assert places(loops["heavy"]) == ("smooth.h:7", "smooth.h:9 main.cc:4") and messages == ""


def test_a_package_without_its_debug_symbols_names_its_own_debug_file(tmp_path):
    program = make_form(tmp_path, "as Debian")
    shutil.rmtree(tmp_path / ".debug")
    (tmp_path / "common.debug").unlink()
    assert "program.dbg, the debug file of" in loops_and_messages(program)[1]


def test_a_listing_needs_no_cpu(sound):
    messages = headroom("loops", sound("plain"), "--listing", "--cpu", "native").stderr
    assert "warning" in messages and "--cpu" in messages


def test_an_unpacked_debug_package_is_searched(tmp_path):
    program = Program(tmp_path / "bin")
    debug = tmp_path / "package" / ".build-id" / program.build_id[:2] / f"{program.build_id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    run(["objcopy", "--only-keep-debug", program.path, debug])
    run(["objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", program.path])
    path = recorded(program, tmp_path)
    assert debug.name in diagnostics(analyze(tmp_path, path))["unreadable_debug_info"]["message"]
    store = analyze(tmp_path, path, "--search", tmp_path / "package")
    assert "unreadable_debug_info" not in diagnostics(store) and table(store, "lines")


@pytest.mark.parametrize("ranks", [1, 2])
def test_damage_does_not_pass_for_a_build_without_g(tmp_path, ranks):
    program = Program(tmp_path / "bin")
    offset = next(offset for name, offset, _ in debug_sections(program.path) if name == ".debug_info")
    with program.path.open("r+b") as file:
        file.seek(offset + 4)
        file.write(b"\x09")
    store = analyze(tmp_path, recorded(program, tmp_path), ranks=ranks)
    found = diagnostics(store)["unreadable_debug_info"]
    assert (found["severity"], found["count"]) == ("warning", 2)
    assert f"{program.path} is damaged (.debug_info, byte 6: a unit is not of DWARF" in found["message"]
    (unit,) = table(store, "compile_options")
    assert "cannot be read" in unit["issues"] and "-g" not in unit["issues"]


def unit_by(producer, flags):
    """The assembly of a unit that covers all of .text, with the flags where Intel's compilers put them."""
    return f""".file 1 "solver.c"\n.text\n.loc 1 1\n.Lfirst:\n{SOURCE}\n.text\n.Llast:
.section .debug_abbrev,"",@progbits
.uleb128 1, 0x11, 0, 0x25, 8, 0x3b01, 8, 3, 8, 0x11, 1, 0x12, 1, 0, 0, 0
.section .debug_info,"",@progbits
.long 2f - 1f
1: .short 4
.long .debug_abbrev
.byte 8, 1
.asciz "{producer}", "{flags}", "solver.c"
.quad .Lfirst, .Llast
2:
"""


ICX = "clang based Intel(R) oneAPI DPC++/C++ Compiler 2023.0.0 (2023.0.0.20221201)"


@pytest.mark.parametrize("producer, recorded_flags, flags, issues", [
    (ICX, " --intel -O3 -x Host -g -c solver.c -o solver.o", "--intel -O3 -x Host -g", None),
    (ICX, " --intel -x c -g solver.c", "--intel -g",
     "not optimised: use -O2, -O3 or -Ofast; no target CPU: add -xHost, or -march on AMD's CPUs"),
    ("Intel(R) Fortran 25.0-1373", "-O2 -xCORE-AVX2 -fp-model precise -g",
     "-O2 -xCORE-AVX2 -fp-model precise -g", None),
    ("nvfortran 24.1-0", "", None, "the flags are not recorded")])
def test_flags_of_other_compilers(tmp_path, producer, recorded_flags, flags, issues):
    program = Program(tmp_path / "bin", source=unit_by(producer, recorded_flags))
    (unit,) = table(analyze(tmp_path, recorded(program, tmp_path)), "compile_options")
    assert (unit["compiler"], unit["flags"], unit["issues"]) == (producer, flags, issues)
