cmake_minimum_required(VERSION 3.25)
project(Static LANGUAGES C)

find_package(Opweave 0.1 REQUIRED)
add_executable(pipeline pipeline.c)
target_include_directories(pipeline PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(pipeline PRIVATE Opweave::RuntimeStatic)

foreach(model encoder head)
  add_custom_command(
    OUTPUT ${model}.o ${model}.h
    COMMAND Opweave::opweave compile ${PROJECT_SOURCE_DIR}/${model}.json -o ${model}.o
            --header ${model}.h
    DEPENDS ${model}.json)
  target_sources(pipeline PRIVATE ${model}.o ${model}.h)
endforeach()
