tfget_library(install
  SOURCES bytecode_keeper.cpp environment_writer.cpp installer.cpp
  PUBLIC tfget_host tfget_env tfget_smoke tfget_resolve tfget_interpreter)
