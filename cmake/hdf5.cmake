# H5Pset_file_locking came with 1.10.7 and 1.12.1.
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(HDF5_VERSION VERSION_EQUAL 1.12.0)
  message(FATAL_ERROR "HDF5 1.12.0 cannot open a file without locking it. Use 1.10.7 or later, or 1.12.1 or later.")
endif()

# A parallel HDF5 includes mpi.h, but its target does not say where that is.
add_library(headroom_hdf5 INTERFACE)
target_link_libraries(headroom_hdf5 INTERFACE hdf5::hdf5 MPI::MPI_C)
target_compile_definitions(headroom_hdf5 INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

# Sets RESULT to the version in the name of the MPI library that the libraries are or need: 12 for MPICH and its
# kin, 40 for Open MPI. It is empty if they do not tell.
function(headroom_mpi_abi result)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${ARGN} OUTPUT_VARIABLE headers ERROR_QUIET)
  string(REGEX MATCH " libmpi(ch|_(gnu|cray|intel|nvidia|aocc|amd)[_0-9]*)?\\.so\\.([0-9]+)" name "${headers}")
  set(${result} "${CMAKE_MATCH_3}" PARENT_SCOPE)
endfunction()

# With the other kind of MPI the program would link, and then crash under a launcher.
set(hdf5_files ${HDF5_C_LIBRARY} ${HDF5_C_LIBRARIES})
list(FILTER hdf5_files INCLUDE REGEX "hdf5[^/]*\\.so")
headroom_mpi_abi(mpi_abi_of_hdf5 ${hdf5_files})
headroom_mpi_abi(mpi_abi ${MPI_C_LIBRARIES})
if(mpi_abi_of_hdf5 AND mpi_abi AND NOT mpi_abi_of_hdf5 EQUAL mpi_abi)
  message(FATAL_ERROR "${hdf5_files} was built with another MPI than ${MPI_C_LIBRARIES}. Load the MPI that "
                      "it was built with, or set HDF5_ROOT to a serial HDF5, and configure in an empty folder.")
endif()
