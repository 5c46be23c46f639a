tfget_library(config
  SOURCES index_settings.cpp requirements_file.cpp requirements_syntax.cpp toml.cpp uv_settings.cpp
  PUBLIC tfget_source
  PRIVATE tomlplusplus::tomlplusplus)
