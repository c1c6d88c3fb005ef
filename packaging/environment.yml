# What building and testing headroom needs, for a user without root. ./bootstrap installs it in build/conda.
name: headroom
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - gcc=12
  - gxx=12
  - sysroot_linux-64=2.28  # the C library of RHEL 8, so that the program also runs on older compute nodes
  - cmake>=3.25
  - ninja
  - pkg-config
  - openmpi=4.1
  - hdf5=1.14=nompi*
  - libboost-devel
  - eigen=3.4
  - llvmdev=19.1
  - cereal
  - fmt=9
  - isa-l
  - libarchive
  - liblzma-devel
  - libsqlite
  - nlohmann_json
  - pugixml
  - simdjson
  - tomlplusplus
  - zlib
  - zstd
  - zstd-static
  # For the tests
  - gfortran=12
  - gtest
  - linux-perf
  - pytest
  - h5py
