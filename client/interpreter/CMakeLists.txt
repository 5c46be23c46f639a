tfget_library(interpreter
  SOURCES finder.cpp part_files.cpp installed_python.cpp managed_python.cpp relocate.cpp series.cpp use.cpp
  PUBLIC
    tfget_host tfget_conda tfget_plan tfget_env tfget_cache tfget_sources tfget_fetch tfget_imports
    tfget_verify tfget_resolve)
