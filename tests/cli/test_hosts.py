"""Ranks on several hosts, which reach each other over TCP alone, give what one process gives."""

import pytest

from harness import HEADROOM, ROOT, analyze, headroom, run, table
from hosts import joined_hosts
from mpi_traces import simulate
from ordinary_user import side_file


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    with joined_hosts(3, tmp_path_factory.mktemp("hosts")) as made:
        yield made


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return simulate(1, ranks=12, steps=3000, latency=5).write(tmp_path_factory.mktemp("trace") / "run.prv")


def on_hosts(hosts, *arguments, ranks_per_host=1):
    """Returns the bytes that the quietest host sent."""
    before = hosts.bytes_sent()
    run([*hosts.mpirun(ranks_per_host), HEADROOM, *arguments], timeout=120)
    return min(after - earlier for after, earlier in zip(hosts.bytes_sent(), before))


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_profiles(hosts, study, tmp_path):
    analyze(tmp_path / "one", *study)
    on_hosts(hosts, "analyze", *study, "-o", tmp_path / "many" / "results.h5", ranks_per_host=2)
    assert files_in(tmp_path / "many") == files_in(tmp_path / "one")


def test_one_trace_that_is_split(hosts, trace, tmp_path):
    analyze(tmp_path / "one", trace)
    least_sent = on_hosts(hosts, "analyze", trace, "-o", tmp_path / "many" / "results.h5")
    assert files_in(tmp_path / "many") == files_in(tmp_path / "one")
    assert least_sent > trace.stat().st_size / 20, "the hosts did not share the records"


def test_views(hosts, trace, tmp_path):
    views = ROOT / "configs" / "views"
    arguments = ["view", trace, *(views / f"{name}.cfg" for name in ("states", "mpi_calls", "messages"))]
    headroom(*arguments, "--all", tmp_path / "one")
    on_hosts(hosts, *arguments, "--all", tmp_path / "many")
    assert files_in(tmp_path / "many") == files_in(tmp_path / "one") != {}


def test_ranks_of_several_hosts_record_into_one_folder(hosts, tmp_path):
    demo = ["env", "OMP_NUM_THREADS=1", HEADROOM.with_name("headroom-demo"), 800, 10]
    on_hosts(hosts, "record", "-o", tmp_path / "run", "--no-calibration", "--", *demo)
    assert [side_file(tmp_path / "run", rank)["host"] for rank in range(3)] == hosts.names
    assert table(analyze(tmp_path, tmp_path / "run"), "runs")[0]["ranks"] == 3
