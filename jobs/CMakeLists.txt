file(GLOB sources CONFIGURE_DEPENDS system/*.cpp record/*.cpp study/*.cpp doctor/*.cpp)
add_library(headroom_jobs STATIC ${sources})
target_link_libraries(headroom_jobs PUBLIC headroom_io)

# The probe runs inside users' programs. Linking it as C leaves libc as its only library.
file(GLOB probe_sources CONFIGURE_DEPENDS probe/*.cpp)
add_library(headroom-probe MODULE ${probe_sources})
target_include_directories(headroom-probe PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(headroom-probe PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -fasynchronous-unwind-tables -ftls-model=initial-exec -fno-sanitize=all -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_libraries(headroom-probe PRIVATE ${CMAKE_DL_LIBS} -pthread)
target_link_options(headroom-probe PRIVATE -static-libgcc -fno-sanitize=all
  LINKER:--as-needed,--build-id,-z,defs,-z,now,-z,nodelete)
set_target_properties(headroom-probe PROPERTIES LINKER_LANGUAGE C CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(headroom_jobs headroom-probe)

find_package(OpenMP REQUIRED COMPONENTS CXX)
add_executable(headroom-demo demo/trap.cpp)
target_link_libraries(headroom-demo PRIVATE MPI::MPI_C OpenMP::OpenMP_CXX)
target_compile_definitions(headroom-demo PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_options(headroom-demo PRIVATE -O3 -g)
target_link_options(headroom-demo PRIVATE -Wl,--build-id)
set_target_properties(headroom-demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
