tfget_library(install
  SOURCES installer.cpp
  PUBLIC tfget_host tfget_env tfget_smoke tfget_resolve tfget_interpreter)
