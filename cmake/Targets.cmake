find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, clones in different places share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_ctime,include_file_mtime ${CCACHE})
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fpch-preprocess>
                      "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

add_library(tfget_options INTERFACE)
target_include_directories(tfget_options INTERFACE ${PROJECT_SOURCE_DIR})
# g++ 12 reports false -Wrestrict overlaps in std::string's operator+, and takes a source that
# is compiled with its folder for a header. clang reports calls that g++ 12's library deprecates
# and makes itself.
target_compile_options(tfget_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-subobject-linkage>
  $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
  $<$<BOOL:${TFGET_WERROR}>:-Werror>)
if(WIN32)
  target_compile_definitions(tfget_options INTERFACE _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX)
  target_compile_options(tfget_options INTERFACE -Wa,-mbig-obj)
  # Windows gives each thread a quarter of the stack that Linux does.
  target_link_options(tfget_options INTERFACE -Wl,--stack,8388608)
endif()
if(TFGET_SANITIZE)
  target_compile_options(tfget_options INTERFACE
    -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  target_link_options(tfget_options INTERFACE -fsanitize=address,undefined)
endif()

set(TFGET_COMMON_HEADERS
  <algorithm> <array> <atomic> <chrono> <condition_variable> <deque> <functional> <future> <list> <map>
  <memory> <mutex> <optional> <ranges> <set> <span> <string> <thread> <unordered_map> <variant>
  <vector> <fmt/format.h>)

# tfget_precompiled(NAME HEADER...) makes a target whose precompiled headers others can reuse. They
# must be compiled with the same options as it is.
function(tfget_precompiled name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE tfget_options fmt::fmt Threads::Threads)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()
tfget_precompiled(tfget_headers ${TFGET_COMMON_HEADERS})

# tfget_library(NAME SOURCES ... [LINUX ...] [WINDOWS ...] [PUBLIC ...] [PRIVATE ...]) makes the
# static library tfget_NAME. LINUX and WINDOWS list the sources for one system.
function(tfget_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINUX;WINDOWS;PUBLIC;PRIVATE" ${ARGN})
  string(TOUPPER ${CMAKE_SYSTEM_NAME} system)
  add_library(tfget_${name} STATIC ${ARG_SOURCES} ${ARG_${system}})
  target_link_libraries(tfget_${name} PUBLIC tfget_options ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  target_precompile_headers(tfget_${name} REUSE_FROM tfget_headers)
endfunction()

# tfget_embed(TARGET FILE...) compiles text files into a target, so that nothing is read from the
# checkout at run time. For data/cuda.json, `#include "embedded/cuda_json.hpp"` declares
# `tfget::embedded::cuda_json`, a std::string_view.
function(tfget_embed target)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} symbol)
    get_property(taken GLOBAL PROPERTY TFGET_EMBEDDED_${symbol})
    if(taken)
      message(FATAL_ERROR "Two embedded files are named ${name}")
    endif()
    set_property(GLOBAL PROPERTY TFGET_EMBEDDED_${symbol} ON)
    file(READ ${CMAKE_CURRENT_SOURCE_DIR}/${file} content)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.hpp.in
                   ${PROJECT_BINARY_DIR}/generated/embedded/${symbol}.hpp @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

# tfget_compile_by_folder(DIRECTORY) has each folder's sources of each target under DIRECTORY
# compiled as one, which takes a third of the time. So no two of them may have one private name.
function(tfget_compile_by_folder directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "[.]cpp$")
    list(FILTER sources EXCLUDE REGEX "^${PROJECT_BINARY_DIR}/")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    tfget_compile_by_folder(${child})
  endforeach()
endfunction()
