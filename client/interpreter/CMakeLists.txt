tfget_library(interpreter
  SOURCES finder.cpp part_files.cpp placed.cpp provided.cpp relocate.cpp series.cpp use.cpp
  PUBLIC
    tfget_host tfget_conda tfget_plan tfget_env tfget_cache tfget_sources tfget_fetch tfget_imports
    tfget_verify tfget_resolve)
