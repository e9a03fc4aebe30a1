# One library for each folder. Each links only those that it may use.
function(opweave_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

opweave_library(OpweaveSupport Support fmt::fmt LLVM PkgConfig::libzip nlohmann_json::nlohmann_json)
opweave_library(OpweaveDefinitions Definitions OpweaveSupport)
opweave_library(OpweaveDialect Dialect OpweaveDefinitions MLIR)
add_dependencies(OpweaveDialect OpweaveWeaveGenerated)
opweave_library(OpweaveInterpreter Interpreter OpweaveDialect)
opweave_library(OpweaveOperators Operators OpweaveInterpreter)
opweave_library(OpweaveReaders Readers OpweaveOperators OpweaveOnnxDialect OpweaveOrtDialect
                OpweaveDmlDialect onnx_proto)
opweave_library(OpweaveTransforms Transforms OpweaveOperators)
opweave_library(OpweaveBodyCodegen Codegen/Body OpweaveDialect)
opweave_library(OpweaveCpuCodegen Codegen/CPU OpweaveBodyCodegen lldELF lldCommon)
opweave_library(OpweaveGpuCodegen Codegen/GPU OpweaveBodyCodegen)
opweave_library(OpweaveCompiler Compiler OpweaveReaders OpweaveTransforms OpweaveCpuCodegen
                OpweaveGpuCodegen)

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS Runtime/*.cpp)
add_library(opweave_runtime SHARED ${runtime_sources})
set_target_properties(opweave_runtime PROPERTIES CXX_VISIBILITY_PRESET hidden
                                                 VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(opweave_runtime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Only the headers: the loader is opened at run time.
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
target_include_directories(opweave_runtime SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
# Its worker threads outlive any dlclose.
target_link_options(opweave_runtime PRIVATE LINKER:-z,nodelete)

opweave_library(OpweaveReport Report OpweaveCompiler opweave_runtime)
add_subdirectory(Report/page)
