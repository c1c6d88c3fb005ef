# What runs on a compute node: the program `headroom` and the probe. They need only the C library at run time.
# Building them takes the headers of fmt, nlohmann's JSON and simdjson, and zstd's static library.

file(GLOB recorder_sources CONFIGURE_DEPENDS jobs/record/*.cpp jobs/system/*.cpp io/recording/*.cpp)
foreach(name IN ITEMS analysis/base/text analysis/base/version analysis/runs/secrets io/file/input_file
                      io/file/paths io/file/pending_file io/file/privacy io/file/stop_signals
                      io/probe/mpi_log io/probe/probe_file io/probe/sample_writer io/text/number_ranges
                      io/text/terminal pipeline/cli/command)
  list(APPEND recorder_sources ${PROJECT_SOURCE_DIR}/${name}.cpp)
endforeach()
set_property(SOURCE analysis/base/version.cpp PROPERTY COMPILE_DEFINITIONS HEADROOM_VERSION="${PROJECT_VERSION}")

# The layers take these sources from here. Some also hold code for the analysis, such as the reader of a file
# that `record` writes: the linker leaves that out of `headroom`, and with it the libraries that it calls.
add_library(headroom_recorder STATIC ${recorder_sources})
target_include_directories(headroom_recorder PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(headroom_recorder PRIVATE -ffunction-sections -fdata-sections)
target_compile_definitions(headroom_recorder PRIVATE FMT_HEADER_ONLY)
headroom_unite_by_folder(headroom_recorder)

add_executable(headroom pipeline/recorder_main.cpp pipeline/cli/commands/record.cpp)
target_compile_definitions(headroom PRIVATE FMT_HEADER_ONLY)
target_link_libraries(headroom PRIVATE headroom_recorder -pthread -lrt)
target_link_options(headroom PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--as-needed)
headroom_unite_by_folder(headroom)

foreach(header IN ITEMS fmt/core.h nlohmann/json.hpp simdjson.h)
  string(MAKE_C_IDENTIFIER FOLDER_OF_${header} variable)
  find_path(${variable} ${header} REQUIRED)
  target_include_directories(headroom_recorder SYSTEM PUBLIC ${${variable}})
endforeach()

find_library(ZSTD_STATIC_LIBRARY libzstd.a)
if(ZSTD_STATIC_LIBRARY)
  find_path(FOLDER_OF_zstd_h zstd.h REQUIRED)
  target_include_directories(headroom_recorder SYSTEM PRIVATE ${FOLDER_OF_zstd_h})
  target_link_libraries(headroom PRIVATE ${ZSTD_STATIC_LIBRARY})
else()
  message(WARNING "libzstd.a was not found, so 'headroom record' will not compress its samples.")
  target_compile_definitions(headroom_recorder PRIVATE HEADROOM_WITHOUT_ZSTD)
endif()

# The probe runs inside users' programs. Linking it as C leaves libc as its only library.
file(GLOB probe_sources CONFIGURE_DEPENDS jobs/probe/*.cpp)
add_library(headroom-probe MODULE ${probe_sources})
target_include_directories(headroom-probe PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(headroom-probe PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -fasynchronous-unwind-tables -ftls-model=initial-exec -fno-sanitize=all -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_libraries(headroom-probe PRIVATE ${CMAKE_DL_LIBS} -pthread)
target_link_options(headroom-probe PRIVATE -static-libgcc -fno-sanitize=all
  LINKER:--as-needed,--build-id,-z,defs,-z,now,-z,nodelete
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/jobs/probe/versions.map)
set_target_properties(headroom-probe PROPERTIES LINKER_LANGUAGE C CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
add_dependencies(headroom headroom-probe)

install(TARGETS headroom RUNTIME DESTINATION bin)
install(TARGETS headroom-probe LIBRARY DESTINATION lib/headroom)
