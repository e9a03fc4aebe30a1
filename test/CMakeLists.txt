configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
find_program(LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
add_test(NAME lit COMMAND ${LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})

find_package(GTest REQUIRED)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(opweave-unit-tests ${unit_sources})
target_link_libraries(opweave-unit-tests PRIVATE OpweaveReport GTest::gtest_main)
set_source_files_properties(unit/LayoutTagsTest.cpp PROPERTIES
                            COMPILE_DEFINITIONS OPWEAVE_SHARED="${PROJECT_SOURCE_DIR}/../shared")
# Two halves, which can run side by side.
add_test(NAME unit COMMAND opweave-unit-tests --gtest_brief=1 --gtest_filter=-RandomFusions.*)
add_test(NAME fusions COMMAND opweave-unit-tests --gtest_brief=1 --gtest_filter=RandomFusions.*)

add_executable(opweave-api-tests api/CompilerTest.cpp)
target_link_libraries(opweave-api-tests PRIVATE opweave_compiler LLVM GTest::gmock_main)
add_test(NAME api COMMAND opweave-api-tests --gtest_brief=1)

add_subdirectory(fuzz)

# A folder of its own, so that only LD_LIBRARY_PATH puts it in the real driver's place.
file(GLOB simulator_sources CONFIGURE_DEPENDS cuda/*.cpp)
add_library(simulated-cuda SHARED ${simulator_sources})
set_target_properties(simulated-cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/simulated-cuda)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS /usr/local/cuda/include)
if(CUDA_INCLUDE_DIR)
  add_library(cuda-declarations OBJECT cuda/declarations/Declarations.cpp)
  target_include_directories(cuda-declarations SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
endif()
