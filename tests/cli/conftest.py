import pytest

from perf_data import Program, write_study


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="session")
def study(program, tmp_path_factory):
    return write_study(program, tmp_path_factory.mktemp("study"))
