# What `cpack` gives: a .tar.gz, and a .deb where Debian's tools can work out its dependencies.
set(CPACK_PACKAGE_NAME libmatreduce)
set(CPACK_PACKAGE_CONTACT "The libmatreduce contributors")
set(CPACK_PACKAGE_DESCRIPTION "The library, its C and C++ headers, and files for CMake and pkg-config.")
set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_GENERATOR TGZ)

find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also has the package run ldconfig
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

include(CPack)
