configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
find_program(LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
add_test(NAME lit COMMAND ${LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})

find_package(GTest REQUIRED)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(opweave-unit-tests ${unit_sources})
target_link_libraries(opweave-unit-tests PRIVATE OpweaveReport GTest::gtest_main)
set_source_files_properties(unit/LayoutTagsTest.cpp PROPERTIES
                            COMPILE_DEFINITIONS OPWEAVE_SHARED="${PROJECT_SOURCE_DIR}/../shared")
add_test(NAME unit COMMAND opweave-unit-tests --gtest_brief=1)
