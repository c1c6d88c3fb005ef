add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${HEADROOM_WERROR}>:-Werror>)
# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wno-missing-field-initializers)
# GCC 12 reports impossible overlaps inside std::string's operator+ (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# Results must not depend on whether the build machine has fused multiply-add.
add_compile_options(-ffp-contract=off)

# headroom_layer(FOLDER link-arguments...): the library headroom_FOLDER, from every source under FOLDER
# that is not the recorder's.
function(headroom_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(REMOVE_ITEM sources ${recorder_sources})
  add_library(headroom_${folder} STATIC ${sources})
  target_include_directories(headroom_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(headroom_${folder} ${ARGN})
endfunction()

# headroom_embed(TARGET globs...): compiles text files into TARGET, for io/file/embedded.hpp.
function(headroom_embed target)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  set(EMBEDDED_ENTRIES "")
  foreach(path IN LISTS files)
    file(READ ${PROJECT_SOURCE_DIR}/${path} text)
    string(APPEND EMBEDDED_ENTRIES "    {\"${path}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in embedded.cpp @ONLY)
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded.cpp)
endfunction()

# With CMAKE_UNITY_BUILD, the sources of TARGET that share a folder are compiled as one. Most of the time goes
# into library headers, so a build from scratch is then about three times as fast.
function(headroom_unite_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
