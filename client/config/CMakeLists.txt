tfget_library(config
  SOURCES
    conda_file.cpp index_settings.cpp pyproject.cpp requirements_file.cpp requirements_syntax.cpp settings.cpp settings_text.cpp
    toml.cpp uv_settings.cpp version.cpp
  PUBLIC tfget_read
  PRIVATE tomlplusplus::tomlplusplus)
set_source_files_properties(version.cpp
  PROPERTIES COMPILE_DEFINITIONS TFGET_VERSION="${PROJECT_VERSION}")
tfget_embed(tfget_config conda_names.json)
