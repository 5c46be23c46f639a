find_package(GTest REQUIRED)
find_package(ZLIB REQUIRED)

tfget_library(test_support
  SOURCES support/zip_writer.cpp
  PUBLIC tfget_archive GTest::gtest
  PRIVATE ZLIB::ZLIB)

tfget_precompiled(test_headers ${TFGET_COMMON_HEADERS} <random> <gtest/gtest.h>)
target_link_libraries(test_headers PRIVATE GTest::gtest)
target_compile_options(test_headers PRIVATE -O0)

add_custom_target(unit_tests)

# tfget_test(NAME SOURCES ... LIBRARIES ...) makes the program NAME_test, which CTest runs.
function(tfget_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE tfget_test_support GTest::gtest_main ${ARG_LIBRARIES})
  target_compile_definitions(${name}_test PRIVATE TFGET_TEST_DATA="../tests/data")
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Test code is run once, so optimising it only costs time.
  target_compile_options(${name}_test PRIVATE -O0)
  target_precompile_headers(${name}_test REUSE_FROM test_headers)
  add_dependencies(unit_tests ${name}_test)
  gtest_discover_tests(${name}_test WORKING_DIRECTORY ${PROJECT_BINARY_DIR} DISCOVERY_MODE PRE_TEST)
endfunction()
include(GoogleTest)

foreach(area
    base model archive compat diagnose trust isa inspect registry server simple web client lock mirror
    interpreter prefix pack sources)
  add_subdirectory(${area})
endforeach()
