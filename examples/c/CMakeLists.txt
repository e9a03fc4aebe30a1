cmake_minimum_required(VERSION 3.25)
project(Classify LANGUAGES C)

find_package(Opweave 0.1 REQUIRED)
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE Opweave::Runtime)
