from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import conflicts, depends_on, license, requires, version


class Headroom(CMakePackage):
    """Tells where an HPC program's time goes, how much faster it could run, and what changed between runs."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("Apache-2.0")

    version("main", branch="main")

    requires("platform=linux")
    conflicts("%gcc@:11", msg="headroom needs the C++20 of GCC 12 or later")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("boost@1.74:")
    depends_on("cereal")
    depends_on("eigen@3.4")
    depends_on("fmt@9")
    depends_on("hdf5@1.10.7:1.10,1.12.1:")
    depends_on("isa-l")
    depends_on("libarchive")
    depends_on("llvm@19.1 targets=x86,aarch64")
    depends_on("mpi", type=("build", "link", "run"))
    depends_on("nlohmann-json")
    depends_on("pugixml")
    depends_on("simdjson@3:")
    depends_on("sqlite")
    depends_on("otf2@3:")
    depends_on("tomlplusplus")
    depends_on("xz")
    depends_on("zlib-api")
    depends_on("zstd libs=shared,static")

    def cmake_args(self):
        return [self.define("HEADROOM_TESTS", False)]
