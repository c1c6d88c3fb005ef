"""Where ./bootstrap gets its packages, for a user without root; the tools that it calls only log."""

import shutil

import pytest

import harness

BASICS = ["bash", "env", "dirname", "cmp", "cp", "rm", "mkdir", "id", "nproc", "xargs", "echo"]


class Clone:
    def __init__(self, home, **tools):
        self.home, self.folder = home, home.new_folder()
        for name in ("bin", "packaging"):
            (self.folder / name).mkdir()
        for name in ("bootstrap", "packaging/environment.yml"):
            shutil.copy(harness.ROOT / name, self.folder / name)
        for name in BASICS:
            (self.folder / "bin" / name).symlink_to(shutil.which(name))
        for name, script in {"cmake": "", "ctest": "", "apt-get": "", "dpkg-query": "", **tools}.items():
            (self.folder / "bin" / name).write_text(f'#!/bin/sh\necho "{name} $*" >&3\n{script}\n')
            (self.folder / "bin" / name).chmod(0o755)

    def calls(self, action, *settings, status=0):
        self.result = self.home.run("env", "-i", f"PATH={self.folder}/bin", *settings, "bash", "-c",
                                    f"./bootstrap {action} 3>&1", cwd=self.folder, status=status)
        return [line for line in self.result.stdout.splitlines() if not line.startswith("dpkg-query")]


@pytest.mark.parametrize("program", ["micromamba", "mamba", "conda"])
def test_conda_forge_is_installed_once_and_again_when_its_file_changes(home, program):
    clone = Clone(home, **{program: "mkdir -p build/conda"})
    create, configure, _ = clone.calls("build")
    assert create.startswith(f"{program} env create") and f"--prefix {clone.folder}/build/conda" in create
    assert f"-DCMAKE_PREFIX_PATH={clone.folder}/build/conda" in configure
    assert [call.split()[0] for call in clone.calls("test")] == ["cmake", "cmake", "ctest"]
    (clone.folder / "packaging/environment.yml").write_text("dependencies: [more]\n")
    assert clone.calls("build")[0] == create


def test_a_failed_installation_builds_nothing_and_is_tried_again(home):
    clone = Clone(home, conda="mkdir -p build/conda; exit 1")
    for _ in range(2):
        assert [call.split()[0] for call in clone.calls("build", status=1)] == ["conda"]


def test_packages_that_are_there_are_used(home):
    clone = Clone(home, conda="mkdir -p build/conda", **{"dpkg-query": "echo installed"})
    assert [call.split()[0] for call in clone.calls("build")] == ["cmake", "cmake"]
    assert clone.calls("build", "HEADROOM_PACKAGES=conda")[0].startswith("conda")


def test_without_a_way_to_install_it_names_what_is_missing(home):
    clone = Clone(home)
    assert [call.split()[0] for call in clone.calls("build")] == ["cmake", "cmake"]
    assert "micromamba" in clone.result.stderr and "llvm-19-dev" in clone.result.stderr
    assert clone.calls("build", "HEADROOM_PACKAGES=conda", status=2) == []
