# Two components, and a Debian package of each: `runtime`, which needs no LLVM, and `compiler`.
include(CMakePackageConfigHelpers)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Opweave)
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/opweave)

set(runtime_headers runtime.h random.h tensor.h plugin.h model.h result.h)
list(TRANSFORM runtime_headers PREPEND include/opweave/ OUTPUT_VARIABLE runtime_header_files)
install(FILES ${runtime_header_files} DESTINATION ${header_folder} COMPONENT runtime)
install(TARGETS opweave_runtime opweave_runtime_static EXPORT OpweaveRuntime COMPONENT runtime)
install(EXPORT OpweaveRuntime NAMESPACE Opweave:: DESTINATION ${cmake_folder} COMPONENT runtime)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/opweave-runtime COMPONENT runtime)

configure_package_config_file(cmake/OpweaveConfig.cmake.in package/OpweaveConfig.cmake
                              INSTALL_DESTINATION ${cmake_folder})
write_basic_package_version_file(package/OpweaveConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/OpweaveConfig.cmake
              ${PROJECT_BINARY_DIR}/package/OpweaveConfigVersion.cmake
        DESTINATION ${cmake_folder} COMPONENT runtime)

# Relative paths let an installed tree move.
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/opweave.pc.in package/opweave.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/opweave.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT runtime)
set(CPACK_COMPONENTS_ALL runtime)

if(OPWEAVE_COMPILER)
  install(TARGETS opweave opweave-opt opweave_compiler EXPORT OpweaveCompiler COMPONENT compiler)
  install(EXPORT OpweaveCompiler NAMESPACE Opweave:: DESTINATION ${cmake_folder} COMPONENT compiler)
  list(JOIN runtime_headers | runtime_header_names)
  install(DIRECTORY include/opweave/ DESTINATION ${header_folder} COMPONENT compiler
          REGEX "/opweave/(${runtime_header_names})$" EXCLUDE)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/ DESTINATION ${header_folder}/generated
          COMPONENT compiler FILES_MATCHING PATTERN "weave.*-decls.inc")
  set(manual_folder ${CMAKE_INSTALL_DATADIR}/doc/opweave)
  install(DIRECTORY docs examples DESTINATION ${manual_folder} COMPONENT compiler)
  install(FILES README.md LICENSE DESTINATION ${manual_folder} COMPONENT compiler)
  list(APPEND CPACK_COMPONENTS_ALL compiler)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Opweave project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_ENABLE_COMPONENT_DEPENDS ON)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME opweave-runtime)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The C library that runs compiled models, with its headers.")
set(CPACK_DEBIAN_COMPILER_PACKAGE_NAME opweave)
set(CPACK_DEBIAN_COMPILER_DESCRIPTION "The command, and the C++ and MLIR library with its headers.")
# Two packages own a path to libLLVM, and dpkg-shlibdeps names it only if it tries the right one.
set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS libllvm22)
set(CPACK_DEBIAN_COMPILER_PACKAGE_SUGGESTS "libmlir-22-dev, llvm-22-dev, libfmt-dev")
set(CPACK_COMPONENT_COMPILER_DEPENDS runtime)
include(CPack)
