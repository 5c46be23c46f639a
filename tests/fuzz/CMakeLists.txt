foreach(reader elf pe fatbin zip pack)
  add_executable(${reader}_fuzzer ${reader}_fuzzer.cpp)
  target_link_libraries(${reader}_fuzzer PRIVATE tfget_inspect)
  target_link_options(${reader}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()

add_executable(parser_fuzzer
  parser_fuzzer.cpp file_parsers.cpp index_parsers.cpp machine_parsers.cpp project_parsers.cpp
  server_parsers.cpp)
target_link_libraries(parser_fuzzer PRIVATE
  tfget_lock tfget_mirror tfget_conda tfget_api tfget_diagnose)
target_link_options(parser_fuzzer PRIVATE -fsanitize=fuzzer)
target_precompile_headers(parser_fuzzer REUSE_FROM tfget_headers)
if(TFGET_UNITY)
  set_target_properties(parser_fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
