"""A damaged profile gives status 2 or a diagnostic, and either names the place."""

import gzip
import re
import struct

import pytest
from harness import analyze, diagnostics, headroom, metrics
from profile_files import (HYBRID, SAMPLED, SCALASCA, UNEVEN, cube_members, write_cali, write_cube,
                           write_database, write_spot, write_tar)


def assert_refused(path, message):
    output = path.parent / "refused.h5"
    assert re.search(message, headroom("analyze", path, "-o", output, status=2).stderr)
    assert not output.exists()


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


@pytest.mark.parametrize("length, message", [
    (0, "no tar header"), (530, "cut off at byte 530, inside '0.index'"),
    (1024, "cut off at byte 1024, after '0.index'"),
    (-2000, "cut off at byte .* inside 'anchor.xml'")])
def test_a_cube_that_is_cut_off(tmp_path, length, message):
    assert_refused(edit(write_cube(tmp_path / "a.cubex", UNEVEN), lambda data: data[:length]), message)


def test_a_cube_that_ends_between_members_would_pass_for_zeros(tmp_path):
    members = dict(reversed(cube_members(HYBRID, SCALASCA).items()))
    assert_refused(edit(write_tar(tmp_path / "a.cubex", members), lambda data: data[:-1024 - 2048]),
                   "cut off")


@pytest.mark.parametrize("member, change, message", [
    ("anchor.xml", None, "no member 'anchor.xml'"),
    ("anchor.xml", lambda text: text[:400], r"'anchor.xml', line \d"),
    ("anchor.xml", lambda text: text.replace(b'calleeId="1"', b'calleeId="77"'), r"line \d+: .* region 77"),
    ("anchor.xml", lambda text: text.replace(b'location Id="1"', b'location Id="0"'),
     "location 0 is defined twice"),
    ("anchor.xml", lambda text: gzip.compress(text)[:-30], "'anchor.xml', byte .* damaged"),
    ("0.data", None, "lacks '0.data' of the metric 'time'"),
    ("0.data", lambda data: data[:-3], "'0.data', byte .* expected 16 more bytes"),
    ("0.data", lambda data: data[:10] + b"\xff" * 8 + data[18:], "'0.data', byte 10: .* no time"),
    ("0.index", lambda data: data[:22] + b"\x63" + data[23:], "'0.index', byte 22: .* not 99"),
    ("0.index", lambda data: data[:18] + b"\xff" * 4 + data[22:], "'0.index', byte 22: expected")])
def test_a_damaged_member_of_a_cube(tmp_path, member, change, message):
    members = cube_members(UNEVEN)
    whole = members.pop(member)
    assert_refused(write_tar(tmp_path / "a.cubex", {**members, member: change(whole)} if change else members),
                   message)


def test_a_damaged_counter_or_trace_costs_only_itself(tmp_path):
    members = cube_members(HYBRID, SCALASCA, is_packed=True)
    members["1.data"] = members["1.data"][:-4] + b"junk"
    edit(write_database(tmp_path / "db", SAMPLED, elapsed_s=9) / "trace.db", lambda data: data[:-9])
    store = analyze(tmp_path, write_tar(tmp_path / "a.cubex", members), tmp_path / "db")
    assert metrics(store)["elapsed_s"] == 10 and "visits" not in metrics(store)
    assert metrics(store, "r1")["elapsed_s"] is None
    assert "'1.data', byte" in diagnostics(store)["unread_metric"]["message"]
    assert "trace.db is cut off" in diagnostics(store)["damaged_profile"]["message"]


def with_a_cycle(meta):
    """The first context below the entry point gets itself as its child."""
    section, = struct.unpack_from("<Q", meta, 0x48)
    entry, = struct.unpack_from("<Q", meta, section)
    first, = struct.unpack_from("<Q", meta, entry + 8)
    return meta[:first] + meta[entry:entry + 16] + meta[first + 16:]


@pytest.mark.parametrize("name, change, message", [
    ("meta.db", lambda data: b"", "meta.db is cut off at byte 0"),
    ("profile.db", lambda data: data[:200], "profile.db is cut off at byte 200"),
    ("meta.db", lambda data: data[:14] + b"\5" + data[15:], "version 5"),
    ("meta.db", with_a_cycle, r"meta.db, byte \d+: the context 2 is defined twice"),
    ("profile.db", lambda data: data[:0x18] + b"\x7f" * 8 + data[0x20:],
     r"profile.db, byte \d+: .* beyond the end"),
    ("profile.db", lambda data: data.replace(struct.pack("<d", 8), b"\xff" * 8),
     r"byte \d+: expected a time")])
def test_a_damaged_database(tmp_path, name, change, message):
    edit(write_database(tmp_path / "db", SAMPLED) / name, change)
    assert_refused(tmp_path / "db", message)


@pytest.mark.parametrize("change, message", [
    (lambda text: b"", "is empty"),
    (lambda text: text[:700], r"line \d+: the file is cut off"),
    (lambda text: text[:text.index(b"__rec=node", text.rindex(b"__rec=ctx"))],
     r"ends at line \d+ .* cut off"),
    (lambda text: text.replace(b"\n", b"\njunk\n", 1), "line 2: expected a record"),
    (lambda text: text.replace(b"parent=12\n", b"parent=9999\n"), "line 2: the node 9999 is not defined"),
    (lambda text: text.replace(b"=16.000000", b"=lots"), r"line \d+: expected a time .* not 'lots'"),
    (lambda text: text + text, "defined twice; expected one run")])
def test_a_damaged_cali_file(tmp_path, change, message):
    assert_refused(edit(write_spot(tmp_path / "a.cali", UNEVEN), change), message)


def test_a_cali_file_without_its_globals_is_in_doubt(tmp_path):
    cut = edit(write_cali(tmp_path / "a.cali", UNEVEN), lambda text: text[:text.rindex(b"__rec=ctx")])
    assert "may be cut off" in diagnostics(analyze(tmp_path, cut))["cut_short"]["message"]


def test_a_damaged_run_is_not_passed_over_in_a_series(tmp_path):
    write_cube(tmp_path / "cubes" / "p2" / "profile.cubex", UNEVEN)
    edit(write_cube(tmp_path / "cubes" / "p1" / "profile.cubex", UNEVEN), lambda data: b"")
    assert_refused(tmp_path / "cubes", "p1/profile.cubex")
    write_database(tmp_path / "databases" / "new", SAMPLED)
    (tmp_path / "databases" / "old").mkdir()
    (tmp_path / "databases" / "old" / "experiment.xml").write_text("<HPCToolkitExperiment>")
    assert_refused(tmp_path / "databases", "old is a database of an HPCToolkit before")


@pytest.mark.parametrize("write", [write_cube, write_database, write_cali])
def test_the_limit_on_nesting(tmp_path, write):
    def nested(depth):
        return write(tmp_path / f"{depth}.cubex" if write is write_cube else tmp_path / str(depth),
                     {(0, 0): {"/".join(["f"] * depth): 1}})

    assert metrics(analyze(tmp_path, nested(1000)))["cpu_s"] == 1
    assert_refused(nested(1001), "more than 1000 regions deep")
