# The tests build this for another CPU and with a sanitizer, each time with a runtime of its own.
cmake_minimum_required(VERSION 3.25)
project(OpweaveTestPrograms LANGUAGES C CXX)

set(OPWEAVE_COMPILER OFF CACHE BOOL "")
set(OPWEAVE_RUNTIME_GPUS OFF CACHE BOOL "")
add_subdirectory(../.. opweave EXCLUDE_FROM_ALL)

add_executable(run_piped run_piped.cpp)
target_compile_features(run_piped PRIVATE cxx_std_20)
target_link_libraries(run_piped PRIVATE ${RUNTIME})
