file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Terminate\\.cpp$")
if(OPWEAVE_RUNTIME_GPUS)
  list(FILTER sources EXCLUDE REGEX "/NoGpus\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/(Vulkan|Cuda)/[^/]*$")
endif()

add_library(OpweaveRuntimeObjects OBJECT ${sources})
set_target_properties(OpweaveRuntimeObjects PROPERTIES CXX_VISIBILITY_PRESET hidden
                                                       VISIBILITY_INLINES_HIDDEN ON)
# Its time is spent in the artifacts' kernels, so it is built to be small.
target_compile_options(OpweaveRuntimeObjects PRIVATE -ffunction-sections -fdata-sections
                       $<$<CONFIG:Release>:-Os>)
if(OPWEAVE_RUNTIME_GPUS)
  # Only the headers: the loader is opened at run time.
  find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
  target_include_directories(OpweaveRuntimeObjects SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
endif()

add_library(opweave_runtime SHARED $<TARGET_OBJECTS:OpweaveRuntimeObjects> Terminate.cpp)
set_target_properties(opweave_runtime PROPERTIES EXPORT_NAME Runtime SOVERSION 0 INSTALL_RPATH "")
# It has a private copy of what it uses of C++'s library. Its worker threads outlive any dlclose.
target_link_options(opweave_runtime PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--gc-sections,--as-needed,-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(opweave_runtime_static STATIC $<TARGET_OBJECTS:OpweaveRuntimeObjects>)
set_target_properties(opweave_runtime_static PROPERTIES EXPORT_NAME RuntimeStatic
                                                        OUTPUT_NAME opweave_runtime)
# Named for programs in C, whose linker would not add them.
target_link_libraries(opweave_runtime_static INTERFACE stdc++ m)

foreach(library opweave_runtime opweave_runtime_static)
  set_target_properties(${library} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
