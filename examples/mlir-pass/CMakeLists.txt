cmake_minimum_required(VERSION 3.25)
project(HardTanh LANGUAGES C CXX)

find_package(Opweave 0.1 REQUIRED COMPONENTS MLIR)
add_executable(hard_tanh hard_tanh.cpp)
target_link_libraries(hard_tanh PRIVATE Opweave::MLIR)
