# The package `opweave`. With build/python on PYTHONPATH, it works without being installed.
set(Python_ROOT_DIR ${PROJECT_SOURCE_DIR}/.venv CACHE PATH "The Python that the package is for")
find_package(Python 3.11 COMPONENTS Interpreter Development.Module NumPy)
if(Python_FOUND)
  find_package(nanobind CONFIG QUIET HINTS ${Python_SITEARCH}/nanobind/cmake)
endif()
if(NOT nanobind_FOUND)
  set(needs "needs Python's headers, NumPy and nanobind")
  if(SKBUILD)
    message(FATAL_ERROR "The wheel ${needs}")
  endif()
  message(STATUS "The Python package is left out: it ${needs}")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/opweave)
file(MAKE_DIRECTORY ${package})
file(GLOB python_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/opweave
     opweave/*.py opweave/*.pyi opweave/py.typed)
foreach(source ${python_sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/opweave/${source} ${package}/${source} SYMBOLIC)
endforeach()

# Two modules, so that a process that only runs models never loads LLVM.
nanobind_add_module(_runtime NB_SUPPRESS_WARNINGS NOMINSIZE Arrays.cpp Errors.cpp Model.cpp
                    Operators.cpp)
target_link_libraries(_runtime PRIVATE opweave_runtime Python::NumPy)
target_compile_definitions(_runtime PRIVATE OPWEAVE_VERSION="${PROJECT_VERSION}")
nanobind_add_module(_compiler NB_SUPPRESS_WARNINGS Compiler.cpp Errors.cpp)
target_link_libraries(_compiler PRIVATE OpweaveCompiler)
set_target_properties(_runtime _compiler PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
# CMake would leave it out if the linker searches it by itself, which the loader may not.
set_property(TARGET _compiler opweave APPEND PROPERTY INSTALL_RPATH ${LLVM_LIBRARY_DIR})
set_property(TARGET _compiler APPEND PROPERTY BUILD_RPATH ${LLVM_LIBRARY_DIR})
add_custom_target(opweave-python DEPENDS _runtime _compiler)

# What the wheel holds. It goes straight into the prefix, so only `--component python` installs it.
set(only_in_wheel DESTINATION opweave COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _runtime _compiler opweave ${only_in_wheel})
install(TARGETS opweave_runtime LIBRARY ${only_in_wheel} NAMELINK_SKIP)
list(TRANSFORM python_sources PREPEND opweave/)
install(FILES ${python_sources} ${only_in_wheel})
install(FILES ${PROJECT_SOURCE_DIR}/include/opweave/plugin.h DESTINATION opweave/include/opweave
        COMPONENT python EXCLUDE_FROM_ALL)
