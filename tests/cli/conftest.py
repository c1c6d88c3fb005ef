import pytest

from browser import Browser
from ordinary_user import temporary_home
from perf_data import Program, write_study


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="session")
def study(program, tmp_path_factory):
    return write_study(program, tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def home():
    with temporary_home() as made:
        yield made


@pytest.fixture
def here(home):
    return home.new_folder()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()
