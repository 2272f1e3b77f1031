# The installed library, its CMake package and pkg-config file, and the .deb.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dusknet)

if(DUSKNET_COMMAND)
  install(TARGETS dusknet_command)
endif()
install(DIRECTORY include/dusknet TYPE INCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs cfg examples TYPE DOC)

install(EXPORT dusknet NAMESPACE dusknet:: FILE dusknet-targets.cmake DESTINATION ${package_folder})
configure_file(cmake/dusknet-config.cmake.in dusknet-config.cmake @ONLY)
write_basic_package_version_file(dusknet-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/dusknet-config.cmake ${PROJECT_BINARY_DIR}/dusknet-config-version.cmake
        DESTINATION ${package_folder})

if(NOT DUSKNET_TOOLS)
  return()
endif()

# A static library's users must link its dependencies too.
if(NOT BUILD_SHARED_LIBS)
  list(JOIN dusknet_compiled_dependencies " " pc_libraries)
  string(APPEND pc_libraries " -lz -lstdc++ -lm -ldl -pthread")
  if(DUSKNET_CUDA)
    string(APPEND pc_libraries " -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -lrt")
  endif()
endif()
file(RELATIVE_PATH pc_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/dusknet.pc.in dusknet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dusknet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(dusknet_is_top_level)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The dusknet project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  if(NOT BUILD_SHARED_LIBS)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libhwy-dev, zlib1g-dev, libyaml-cpp-dev, libpugixml-dev, libjpeg-dev, libwebp-dev")
  endif()
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libtiff6, libheif1")
  include(CPack)
endif()
