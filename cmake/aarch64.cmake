# A toolchain file for Debian's g++-aarch64-linux-gnu. With HEADROOM_RECORDER_ONLY, the headers of this machine
# are enough.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
