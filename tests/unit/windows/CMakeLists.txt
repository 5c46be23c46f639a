# Debian's libgtest-dev has GoogleTest's sources, and no build of them for Windows.
find_path(GTEST_SOURCES src/gtest-all.cc PATHS /usr/src/googletest/googletest REQUIRED)
add_library(gtest STATIC ${GTEST_SOURCES}/src/gtest-all.cc)
target_include_directories(gtest SYSTEM PUBLIC ${GTEST_SOURCES}/include PRIVATE ${GTEST_SOURCES})
target_compile_options(gtest PUBLIC -O0)

add_executable(windows_test windows_test.cpp)
target_link_libraries(windows_test PRIVATE tfget_base gtest)
