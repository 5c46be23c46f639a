tfget_library(interpreter
  SOURCES
    conda_environment.cpp conda_projects.cpp finder.cpp installed_parts.cpp installed_python.cpp
    managed_python.cpp part_files.cpp relocate.cpp series.cpp use.cpp use_verify.cpp
  PUBLIC
    tfget_host tfget_conda tfget_plan tfget_env tfget_cache tfget_sources tfget_fetch tfget_imports
    tfget_verify tfget_resolve)
