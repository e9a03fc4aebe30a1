cmake_minimum_required(VERSION 3.25)
project(Dense LANGUAGES CXX)

find_package(Opweave 0.1 REQUIRED COMPONENTS Compiler)
add_executable(dense dense.cpp)
target_link_libraries(dense PRIVATE Opweave::Compiler)
