"""An output is no more readable than the most private thing copied into it, and no less than it need be."""

import os
import shutil
import struct

import pytest

from harness import HEADROOM, ROOT, headroom, run
from mpi_traces import simulate
from ordinary_user import IS_ROOT

SOLVER = """
volatile double sum;
int main(void) {
  for (long i = 0; i < 40000000; ++i) sum += i * 0.5;  // a private formula
}
"""
OTHER_GROUP = 4242


@pytest.fixture(scope="module", autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


@pytest.fixture(scope="module")
def solver(usual_umask, tmp_path_factory):
    """A folder with the source and the program in `code`, and the recording `run`."""
    folder = tmp_path_factory.mktemp("solver")
    (folder / "code").mkdir()
    (folder / "code" / "solver.c").write_text(SOLVER)
    run(["gcc", "-O1", "-g", "solver.c", "-o", "solver"], cwd=folder / "code")
    assert not notes(headroom("record", "-o", "run", "--no-calibration", "--", "code/solver", cwd=folder))
    return folder


@pytest.fixture
def here(solver):
    """The same, with all public again afterwards."""
    yield solver
    shutil.rmtree(solver / "out", ignore_errors=True)
    run(["chmod", "-R", "u+rw,go=rX", "code", "run", "run/binaries"], cwd=solver)
    run(["sh", "-c", "chmod 755 code run code/solver && chmod 600 run/*.data"], cwd=solver)


def mode(path):
    return path.stat().st_mode & 0o777


def notes(result):
    return [line for line in result.stderr.splitlines() if line.startswith("headroom: note: only you")]


def copy_of(binary, recording):
    [copy] = [path for path in (recording / "binaries").iterdir() if path.read_bytes() == binary.read_bytes()]
    return copy


def analysed(folder, *arguments, **options):
    """The mode of a new store and its report, and the notes on that."""
    for earlier in folder.glob("out/a.*"):
        earlier.unlink()
    result = headroom("analyze", *arguments, "-o", "out/a.h5", cwd=folder, **options)
    assert mode(folder / "out" / "a.h5") == mode(folder / "out" / "a.html")
    return mode(folder / "out" / "a.h5"), notes(result)


def test_private_source_lines(here):
    assert analysed(here, "run") == (0o644, [])
    public_store = (here / "out" / "a.h5").read_bytes()
    (here / "code" / "solver.c").chmod(0o600)
    result, [note] = analysed(here, "run")
    assert result == 0o600 and "out/a.h5 and out/a.html" in note and "code/solver.c" in note
    assert (here / "out" / "a.h5").read_bytes() == public_store
    assert analysed(here, "run", "--no-source") == (0o644, [])


def test_a_private_program_on_any_rank(here):
    (here / "code" / "solver").chmod(0o711)
    result = headroom("record", "-o", "out/run", "--no-calibration", "--", "code/solver", cwd=here, ranks=2)
    assert len(notes(result)) == 1 and mode(copy_of(here / "code" / "solver", here / "out" / "run")) == 0o600
    for order in (["run", "out/run"], ["out/run/rank0.data", "run"]):
        result, said = analysed(here, *order, "--no-source", ranks=3)
        assert (result, len(said)) == (0o600, 1)


def test_a_private_debug_file(here):
    (here / "out").mkdir()
    run(["sh", "-c", "objcopy --only-keep-debug ../code/solver s.debug && chmod 600 s.debug && "
         "objcopy -g --add-gnu-debuglink=s.debug ../code/solver s"], cwd=here / "out")
    headroom("record", "-o", "out/run", "--no-calibration", "--", "out/s", cwd=here)
    for name, expected in (("s", 0o644), ("s.debug", 0o600)):
        assert mode(copy_of(here / "out" / name, here / "out" / "run")) == expected
    assert analysed(here, "out/run")[0] == 0o600


def test_a_private_folder_counts_for_outputs_outside_it(here):
    (here / "code").chmod(0o700)
    result, [note] = analysed(here, "run")
    assert result == 0o600 and f"the folder {here / 'code'}," in note
    for recording, expected in (("out/run", 0o600), ("code/run", 0o644)):
        headroom("record", "-o", recording, "--no-calibration", "--", "code/solver", cwd=here)
        assert mode(copy_of(here / "code" / "solver", here / recording)) == expected
    assert not notes(headroom("analyze", "code/run", "-o", "code/a.h5", cwd=here))
    assert mode(here / "code" / "a.html") == 0o644
    (here / "out" / "link.h5").symlink_to(here / "code" / "a.h5")
    assert analysed(here, "out/link.h5")[0] == 0o600


@pytest.fixture
def trace(tmp_path):
    simulate(1, ranks=2, steps=5, latency=5).write(tmp_path / "run.prv")
    return tmp_path / "run.prv"


@pytest.mark.parametrize("name, ranks", [("run.prv", 1), ("run.pcf", 1), ("run.prv", 2)])
def test_a_private_trace(trace, tmp_path, name, ranks):
    (tmp_path / name).chmod(0o600)
    assert analysed(tmp_path, trace, ranks=ranks)[0] == 0o600
    cfgs = [ROOT / "configs" / "views" / f"{view}.cfg" for view in ("useful_duration", "mpi_calls")]
    result = headroom("view", trace, *cfgs, "--all", tmp_path / "views", ranks=ranks)
    assert len(notes(result)) == 1 and {mode(view) for view in (tmp_path / "views").iterdir()} == {0o600}


def test_a_group_keeps_its_access_only_if_it_is_the_same(trace, tmp_path):
    trace.chmod(0o640)
    result, [note] = analysed(tmp_path, trace)
    assert result == 0o640 and "you and the group" in note
    if not IS_ROOT:
        pytest.skip("only root may give files to any group")
    os.chown(trace, -1, OTHER_GROUP)
    assert analysed(tmp_path, trace)[0] == 0o600
    os.chown(tmp_path / "out", -1, OTHER_GROUP)
    (tmp_path / "out").chmod(0o2755)
    assert analysed(tmp_path, trace)[0] == 0o640


def test_an_acl_is_not_taken_for_the_groups_access(trace, tmp_path):
    """As after `chmod 600; setfacl -m u:4242:r`, which shows as mode 0640."""
    entries = [(0x01, 6, -1), (0x02, 4, 4242), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    try:
        os.setxattr(trace, "system.posix_acl_access",
                    struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries))
    except OSError:
        pytest.skip("this file system has no ACLs")
    assert mode(trace) == 0o640 and analysed(tmp_path, trace)[0] == 0o600


def test_all_that_is_made_of_a_private_store(here):
    analysed(here, "run")
    out = here / "out"
    shutil.copy(ROOT / "tests" / "cli" / "fixtures" / "version-1" / "results.h5", out / "public.h5")
    (out / "a.h5").chmod(0o600)
    for arguments in (["report", "a.h5", "-o", "new/r.md"], ["export", "a.h5", "-o", "new/e.folded"],
                      ["analyze", "public.h5", "a.h5", "-o", "new/merged.h5"],
                      ["check", "public.h5", "--baseline", "a.h5", "--markdown", "new/baseline.md"],
                      ["check", "a.h5", "--history", "new", "--junit", "new/g.xml", "--markdown", "new/g.md"],
                      ["history", "new", "-o", "new/trends.html"]):
        assert len(notes(headroom(*arguments, cwd=out, status=None))) == 1
    assert [mode(path) for path in (out / "new").iterdir()] == [0o600] * 9
    headroom("check", "public.h5", "--history", "new", cwd=out, status=3)
    assert mode(out / "new" / "000002.h5") == 0o644


@pytest.mark.parametrize("is_private", [False, True])
def test_an_experiments_environment(tmp_path, is_private):
    demo = shutil.copy(HEADROOM.with_name("headroom-demo"), tmp_path)
    (tmp_path / "e.toml").write_text(f'command = ["sh", "-c", "echo $LICENCE; :>made; {demo} 300 4"]\n'
                                     'env = { LICENCE = "k3y" }\n[[run]]\nname = "a"\n')
    (tmp_path / "e.toml").chmod(0o600 if is_private else 0o644)
    assert len(notes(headroom("submit", "e.toml", "-o", "out", "--dry-run", cwd=tmp_path))) == is_private
    headroom("run", "e.toml", "-o", "out", cwd=tmp_path)
    out = tmp_path / "out"
    holders = [path for path in out.rglob("*") if path.suffix in (".sbatch", ".settings", ".toml", ".log")]
    assert {mode(path) for path in (*holders, *out.glob("results.*"))} == {mode(tmp_path / "e.toml")}
    assert {mode(out / name) for name in ("jobs", "logs", "runs")} == {0o700 if is_private else 0o755}
    assert mode(tmp_path / "made") == 0o644
