# What `cmake --install` gives. No installed file names the prefix, so the whole tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(staged ${PROJECT_BINARY_DIR}/staged)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/matreduce)
set(file_name libmatreduce.so.${PROJECT_VERSION})

file(MAKE_DIRECTORY ${staged})
file(CREATE_LINK ${file_name} ${staged}/${soname} SYMBOLIC)
file(CREATE_LINK ${soname} ${staged}/libmatreduce.so SYMBOLIC)
install(PROGRAMS ${library} DESTINATION ${CMAKE_INSTALL_LIBDIR} RENAME ${file_name})
install(FILES ${staged}/${soname} ${staged}/libmatreduce.so DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE-APACHE LICENSE-MIT DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libmatreduce)

configure_package_config_file(cmake/matreduce-config.cmake.in ${staged}/matreduce-config.cmake
  INSTALL_DESTINATION ${config_dir} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${staged}/matreduce-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${staged}/matreduce-config.cmake ${staged}/matreduce-config-version.cmake DESTINATION ${config_dir})

file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/matreduce.pc.in ${staged}/matreduce.pc @ONLY)
install(FILES ${staged}/matreduce.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
