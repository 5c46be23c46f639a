add_executable(tfget
  colour.cpp command_line.cpp doctor.cpp doctor_environment.cpp examination_report.cpp
  host_commands.cpp index_commands.cpp install.cpp install_report.cpp inventory_commands.cpp
  lock_command.cpp main.cpp option_values.cpp options.cpp outdated.cpp package_commands.cpp
  pip_options.cpp python_report.cpp recipe.cpp render.cpp request_command.cpp resolve.cpp run.cpp
  runtime_report.cpp search.cpp terminal.cpp verify.cpp verify_report.cpp)
target_link_libraries(tfget PRIVATE tfget_publish tfget_server CLI11::CLI11)
target_precompile_headers(tfget REUSE_FROM tfget_headers)

if(WIN32)
  # With no C runtime it takes a few kilobytes, of which each script has a copy.
  add_executable(tfget-launcher ../env/windows/launcher.c)
  target_compile_options(tfget-launcher PRIVATE -Wall -Wextra -Os)
  target_link_options(tfget-launcher PRIVATE -nostartfiles -s -Wl,--entry=launch)
  enable_language(RC)
  configure_file(windows/tfget.rc.in tfget.rc @ONLY)
  target_sources(tfget PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/tfget.rc)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/tfget.rc PROPERTIES OBJECT_DEPENDS
    "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tfget-launcher.exe;${CMAKE_CURRENT_SOURCE_DIR}/windows/tfget.manifest")
endif()

foreach(group admin cache fleet help mirror publish trust)
  add_subdirectory(${group})
endforeach()
