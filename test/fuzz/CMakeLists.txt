# -fsanitize=fuzzer would link the C++ library before ASan's, which has to be first.
execute_process(COMMAND ${CMAKE_CXX_COMPILER}
                        -print-file-name=libclang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR}.a
                OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)

# Every build compiles the harnesses, and links one when it is asked for by name.
function(opweave_fuzzer name libraries)
  add_library(fuzz-${name}-objects OBJECT ${ARGN})
  target_include_directories(fuzz-${name}-objects PRIVATE support)
  target_link_libraries(fuzz-${name}-objects PUBLIC OpweaveFuzzEntry ${libraries})
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL)
  target_link_libraries(fuzz-${name} PRIVATE fuzz-${name}-objects ${libfuzzer})
endfunction()

add_library(OpweaveFuzzEntry STATIC support/Entry.cpp)
target_link_libraries(OpweaveFuzzEntry PUBLIC OpweaveSupport)
add_library(OpweaveFuzzJson STATIC support/JsonMutator.cpp)
target_link_libraries(OpweaveFuzzJson PUBLIC OpweaveSupport)
add_library(OpweaveFuzzModels STATIC support/Models.cpp)
target_link_libraries(OpweaveFuzzModels PUBLIC OpweaveCompiler)

opweave_fuzzer(layouts OpweaveSupport harnesses/Layouts.cpp)
opweave_fuzzer(arrays OpweaveSupport harnesses/Arrays.cpp)
opweave_fuzzer(definitions "OpweaveDefinitions;OpweaveFuzzJson" harnesses/Definitions.cpp)
opweave_fuzzer(json "OpweaveFuzzModels;OpweaveFuzzJson" harnesses/JsonModels.cpp)
opweave_fuzzer(onnx OpweaveFuzzModels harnesses/Onnx.cpp support/ProtobufMutator.cpp)
opweave_fuzzer(tflite OpweaveFuzzModels harnesses/Tflite.cpp)
