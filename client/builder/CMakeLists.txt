tfget_library(builder
  SOURCES backend.cpp build_environment.cpp toolkit.cpp wheel_builder.cpp
  PUBLIC tfget_config tfget_install)
tfget_embed(tfget_builder call_backend.py)
