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
opweave_library(OpweaveInterpreter Interpreter OpweaveDialect opweave_runtime)
opweave_library(OpweaveOperators Operators OpweaveInterpreter)
opweave_library(OpweaveReaders Readers OpweaveOperators OpweaveOnnxDialect OpweaveOrtDialect
                OpweavePreviewDialect OpweaveDmlDialect OpweaveArmnnDialect OpweaveTfliteDialect
                onnx_proto)
# The reader needs only FlatBuffers' headers, whose parsing of text in the C locale it never calls.
target_include_directories(OpweaveReaders SYSTEM PRIVATE
                           $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(Readers/TFLite/Operation.cpp PROPERTIES COMPILE_DEFINITIONS
                            FLATBUFFERS_LOCALE_INDEPENDENT=0)
set(tflite_schema ${CMAKE_CURRENT_SOURCE_DIR}/Readers/TFLite/Schema.fbs)
set(tflite_headers ${PROJECT_BINARY_DIR}/generated/Schema_generated.h
                   ${PROJECT_BINARY_DIR}/generated/Schema_bfbs_generated.h)
add_custom_command(
  OUTPUT ${tflite_headers}
  COMMAND flatbuffers::flatc --cpp --scoped-enums --bfbs-gen-embed -o ${PROJECT_BINARY_DIR}/generated
          ${tflite_schema}
  DEPENDS ${tflite_schema})
target_sources(OpweaveReaders PRIVATE ${tflite_headers})
opweave_library(OpweaveTransforms Transforms OpweaveOperators)
opweave_library(OpweaveBodyCodegen Codegen/Body OpweaveDialect)
opweave_library(OpweaveCpuCodegen Codegen/CPU OpweaveBodyCodegen lldELF lldCommon)
# Codegen/CPU/Linker.cpp says why.
target_link_options(OpweaveCpuCodegen INTERFACE
                    LINKER:--wrap=_ZN4llvm16FileOutputBuffer6createENS_9StringRefEmj
                    LINKER:--wrap=_ZN4llvm2cl25ResetAllOptionOccurrencesEv)
opweave_library(OpweaveGpuCodegen Codegen/GPU OpweaveBodyCodegen)
opweave_library(OpweaveCompiler Compiler OpweaveReaders OpweaveTransforms OpweaveCpuCodegen
                OpweaveGpuCodegen)
# The compile cache tells builds apart by it.
target_link_options(OpweaveCompiler INTERFACE LINKER:--build-id)

# The public C++ API, and all that it needs, in one library. lld stays private to it.
file(GLOB api_sources CONFIGURE_DEPENDS Api/*.cpp)
add_library(opweave_compiler SHARED ${api_sources})
target_link_libraries(opweave_compiler PRIVATE OpweaveCompiler PUBLIC opweave_runtime)
target_link_options(opweave_compiler PRIVATE LINKER:-Bsymbolic-functions
                    LINKER:--exclude-libs=liblldELF.a:liblldCommon.a)
target_compile_features(opweave_compiler INTERFACE cxx_std_17)
set_target_properties(opweave_compiler PROPERTIES EXPORT_NAME Compiler
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

opweave_library(OpweaveReport Report OpweaveCompiler opweave_runtime)
add_subdirectory(Report/page)
