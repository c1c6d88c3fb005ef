"""What `cmake --install` and CPack make of the build under test, away from the checkout."""

import os
import re
import tempfile
from pathlib import Path

import pytest

import harness
from harness import run
from ordinary_user import AS_USER

BUILD = harness.HEADROOM.parent
pytestmark = pytest.mark.skipif(not (BUILD / "cmake_install.cmake").exists(), reason="needs a build folder")


@pytest.fixture(scope="module")
def prefix():
    """Installed, and then moved."""
    with tempfile.TemporaryDirectory(prefix="headroom-") as path:
        os.chmod(path, 0o777)
        run(["cmake", "--install", BUILD, "--prefix", Path(path) / "first"])
        yield (Path(path) / "first").rename(Path(path) / "moved here")


def files_under(folder):
    return {path.relative_to(folder): (path.read_bytes(), os.access(path, os.X_OK))
            for path in folder.rglob("*") if path.is_file()}


def options_by_command():
    names = re.findall(r"^  (\w+) ", harness.headroom("--help").stdout, re.MULTILINE)
    assert {"analyze", "record"} <= set(names)
    option = re.compile(r"^  (?:-\w \[ )?(--[\w-]+)", re.MULTILINE)
    return {name: option.findall(harness.headroom(name, "--help").stdout) for name in names}


def test_the_demo_runs_from_a_moved_prefix(prefix):
    configs = prefix / "share/headroom/configs"
    text = (configs / "demo.toml").read_text().replace('["headroom-demo"]', '["headroom-demo", 2000, 30]')
    (configs / "short.toml").write_text(re.sub(r"\[\[run]]\nranks = \d\nthreads = 1\n", "", text))
    try:
        run([*AS_USER, prefix / "bin/headroom", "run", configs / "short.toml", "-o", "demo"],
            cwd=prefix.parent, env={"HOME": str(prefix.parent)})
    finally:
        (configs / "short.toml").unlink()
    store = prefix.parent / "demo/results.h5"
    assert [(row["name"], row["threads"]) for row in harness.table(store, "runs")] == [("1x2", 2)]
    assert any(row["instances"] for row in harness.table(store, "regions")), "only the probe counts these"
    assert "add_repulsion" in store.with_suffix(".html").read_text()


def test_nothing_needs_the_checkout_or_the_first_prefix(prefix):
    installed = files_under(prefix)
    for pattern, folder in [("jobs/*.sbatch", "share/headroom"), ("configs/**/*.*", "share/headroom"),
                            ("docs/**/*.*", "share/doc/headroom")]:
        for path in harness.ROOT.glob(pattern):
            assert installed[folder / path.relative_to(harness.ROOT)][0] == path.read_bytes()
    assert Path("share/headroom/configs/demo/trap.cpp") in installed
    assert not [path for path, (data, _) in installed.items() if bytes(prefix.with_name("first")) in data]
    libraries = run(["ldd", prefix / "lib/headroom/headroom-main"]).stdout.replace(f"{BUILD}/conda/", "")
    assert "not found" not in libraries and f"{harness.ROOT}/" not in libraries


def test_the_tarball_holds_the_installation(prefix, tmp_path):
    run(["cpack", "-G", "TGZ", "-B", tmp_path], cwd=BUILD)
    [tarball] = tmp_path.glob("*.tar.gz")
    run(["tar", "-xf", tarball], cwd=tmp_path)
    assert files_under(tmp_path / tarball.name.removesuffix(".tar.gz")) == files_under(prefix)


def test_the_deb_holds_the_installation_and_names_its_libraries(prefix, tmp_path):
    if "TGZ;DEB" not in (BUILD / "CPackConfig.cmake").read_text():
        pytest.skip("this build does not use Debian's libraries")
    run(["cpack", "-G", "DEB", "-B", tmp_path], cwd=BUILD)
    [package] = tmp_path.glob("*.deb")
    run(["dpkg-deb", "--extract", package, tmp_path / "root"])
    assert files_under(tmp_path / "root/usr") == files_under(prefix)
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert "libhdf5" in depends and "libgomp" in depends


def test_the_man_page_has_every_option(prefix):
    page = prefix / "share/man/man1/headroom.1"
    run(["mandoc", "-T", "lint", "-W", "error", page])
    text = re.sub(".\b", "", run(["mandoc", "-T", "utf8", page]).stdout)
    for command, options in options_by_command().items():
        section = re.search(rf"^   {command}\n(.*?)^ {{0,3}}\S", text, re.MULTILINE | re.DOTALL)[1]
        assert f"headroom {command} " in section
        assert re.findall(r"^ {7}(--[\w-]+)", section.split("\n\n", 2)[2], re.MULTILINE) == options[:-1]


def test_bash_completes_commands_options_and_programs(prefix):
    def offers(*words):
        script = ('source "$0"; COMP_WORDS=(headroom "$@"); COMP_CWORD=$#; _headroom; echo "${COMPREPLY[@]}"')
        completion = prefix / "share/bash-completion/completions/headroom"
        return run(["bash", "-c", script, completion, *words]).stdout.split()

    assert offers("ana") == ["analyze"]
    for command, options in options_by_command().items():
        assert offers(command, "--") == options
    assert offers("show", "--format", "j") == ["json"]
    assert offers("analyze", "-o", "-") == offers("analyze", "") == []
    assert "mktemp" in offers("record", "-o", "run", "--", "mkte")
    assert offers("record", "--", "ls", "--") == []


def test_the_module_finds_its_prefix_through_a_link(prefix, tmp_path):
    (tmp_path / "headroom").symlink_to(prefix / "share/headroom/modulefiles/headroom")
    script = 'eval "$("$0" bash load headroom)"; command -v headroom'
    found = run(["bash", "-c", script, "modulecmd"], env={"MODULEPATH": str(tmp_path)}).stdout
    assert found == f"{prefix}/bin/headroom\n"
