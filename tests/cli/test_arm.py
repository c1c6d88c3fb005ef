"""The recorder and the probe for AArch64, under QEMU; their recording is analysed here."""

import shutil

import pytest

from harness import HEADROOM, analyze, diagnostics, run, table
from ordinary_user import side_file
from workers import assert_finds_workers, build_workers

RECORDER = HEADROOM.parent / "aarch64" / "headroom"
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
pytestmark = pytest.mark.skipif(not RECORDER.exists() or not shutil.which(QEMU[0]),
                                reason="needs g++-aarch64-linux-gnu and qemu-user")


@pytest.mark.parametrize("flags", [["-fomit-frame-pointer"], ["-mbranch-protection=standard"]])
def test_a_threaded_program_has_its_functions_and_callers(tmp_path, flags):
    program = build_workers(tmp_path, *flags, compiler="aarch64-linux-gnu-gcc")
    # Without binfmt_misc, the program needs an emulator of its own. That has no perf events.
    printed = run([*QEMU, RECORDER, "record", "-o", "run", "--sampler", "timers", "--", *QEMU, program, 0.9],
                  cwd=tmp_path).stdout
    program.unlink()
    side = side_file(tmp_path / "run")
    assert side["exit_status"] == 0 and side["calibration"]["costs"]
    store = analyze(tmp_path, tmp_path / "run")
    assert_finds_workers(store, printed, missed_s=0.06)
    assert {row["key"]: row["value"] for row in table(store, "summary")}["architecture"] == "aarch64"
    assert table(store, "loops")[0]["function"] == "kernel"
    assert not {"cut_short", "missing_binary"} & diagnostics(store).keys()
