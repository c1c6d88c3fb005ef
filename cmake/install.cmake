# The layout is fixed, and no file names the prefix, so that it can be moved.

add_custom_command(TARGET headroom-main POST_BUILD
  COMMAND headroom-main --man-page > headroom.1
  COMMAND headroom-main --bash-completion > headroom.bash
  BYPRODUCTS headroom.1 headroom.bash VERBATIM)

# Libraries from modules, Spack or conda are then found on a compute node without LD_LIBRARY_PATH.
set_target_properties(headroom-main headroom-demo PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

file(GLOB sbatch_files CONFIGURE_DEPENDS jobs/*.sbatch)
file(GLOB top_pages CONFIGURE_DEPENDS *.md)

install(TARGETS headroom-demo RUNTIME DESTINATION bin)
install(TARGETS headroom-main RUNTIME DESTINATION lib/headroom)
install(DIRECTORY configs DESTINATION share/headroom)
install(PROGRAMS ${sbatch_files} DESTINATION share/headroom/jobs)
install(DIRECTORY jobs/demo DESTINATION share/headroom/configs)
install(FILES packaging/modulefile DESTINATION share/headroom/modulefiles/headroom RENAME ${PROJECT_VERSION})
install(FILES ${PROJECT_BINARY_DIR}/headroom.1 DESTINATION share/man/man1)
install(FILES ${PROJECT_BINARY_DIR}/headroom.bash DESTINATION share/bash-completion/completions RENAME headroom)
install(FILES ${top_pages} LICENSE DESTINATION share/doc/headroom)
install(DIRECTORY docs DESTINATION share/doc/headroom)

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
# A .deb can only name the system's libraries.
if(DPKG_SHLIBDEPS AND CMAKE_CXX_COMPILER MATCHES "^/(usr/)?(bin|lib)/" AND NOT CMAKE_PREFIX_PATH)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME headroom-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The headroom maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "batch performance analysis of MPI and OpenMP programs")
set(CPACK_PACKAGE_DESCRIPTION "Tells where an HPC program's time goes, how much faster it could run,
and what changed between runs.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openmpi-bin")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
