cmake_minimum_required(VERSION 3.25)
# FindHDF5 and LLVM's package both need C to be enabled.
project(headroom VERSION 0.1.0 LANGUAGES C CXX)

option(HEADROOM_WERROR "Treat compiler warnings as errors" OFF)
option(HEADROOM_TESTS "Build the tests" ON)
option(HEADROOM_OTF2 "Read OTF2 traces, if the library is found" ON)
option(HEADROOM_RECORDER_ONLY "Build only what records: headroom and the probe, as for another architecture" OFF)
option(HEADROOM_FUZZ "Build headroom_fuzz with libFuzzer, and all with ASan and UBSan; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/layers.cmake)
if(HEADROOM_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined")
endif()

include(cmake/recorder.cmake)
if(HEADROOM_RECORDER_ONLY)
  return()
endif()

include(cmake/dependencies.cmake)
headroom_layer(analysis PUBLIC headroom_recorder fmt::fmt PRIVATE Eigen3::Eigen
  INTERFACE $<LINK_ONLY:simdjson::simdjson> $<LINK_ONLY:PkgConfig::zstd>)
target_compile_definitions(headroom_recorder
  PRIVATE $<TARGET_PROPERTY:simdjson::simdjson,INTERFACE_COMPILE_DEFINITIONS>)
headroom_layer(io PUBLIC headroom_analysis cereal::cereal
  PRIVATE headroom_llvm headroom_hdf5 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus pugixml::pugixml
          PkgConfig::zstd PkgConfig::lzma PkgConfig::isal PkgConfig::sqlite PkgConfig::archive ZLIB::ZLIB
          simdjson::simdjson Boost::headers)
if(HEADROOM_OTF2 AND otf2_FOUND)
  target_link_libraries(headroom_io PRIVATE PkgConfig::otf2)
  set(unused_sources without_library.cpp)
else()
  set(unused_sources archive.cpp definitions.cpp read_archive.cpp thread_events.cpp)
endif()
list(TRANSFORM unused_sources PREPEND io/otf2/)
set_source_files_properties(${unused_sources} PROPERTIES HEADER_FILE_ONLY ON)
headroom_layer(stages PUBLIC headroom_io)
headroom_embed(headroom_io configs/*.toml configs/views/*.cfg io/report/assets/*)

add_subdirectory(jobs)

file(GLOB pipeline_sources CONFIGURE_DEPENDS pipeline/cli/*.cpp pipeline/parallel/*.cpp)
list(REMOVE_ITEM pipeline_sources ${recorder_sources})
add_library(headroom_pipeline STATIC ${pipeline_sources})
target_link_libraries(headroom_pipeline PUBLIC headroom_stages PRIVATE headroom_jobs MPI::MPI_C)
target_compile_definitions(headroom_pipeline PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

# Commands register themselves, so the linker would leave them out of a library.
file(GLOB command_sources CONFIGURE_DEPENDS pipeline/cli/commands/*.cpp)
add_executable(headroom-main pipeline/main.cpp ${command_sources})
target_link_libraries(headroom-main PRIVATE headroom_pipeline headroom_jobs)
target_link_options(headroom-main PRIVATE -Wl,--gc-sections -Wl,--as-needed)
add_dependencies(headroom headroom-main headroom-demo)

include(cmake/install.cmake)
foreach(target IN ITEMS headroom_analysis headroom_io headroom_stages headroom_jobs headroom_pipeline headroom-main)
  headroom_unite_by_folder(${target})
endforeach()

if(HEADROOM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
