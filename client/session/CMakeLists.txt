tfget_library(session
  SOURCES
    choice.cpp config.cpp config_registries.cpp destinations.cpp locked_request.cpp node_envs.cpp
    rattler.cpp request_reader.cpp session.cpp target.cpp
  PUBLIC
    tfget_host tfget_conda tfget_config tfget_env tfget_sources tfget_imports tfget_resolve
    tfget_interpreter tfget_lock tfget_install tfget_builder tfget_prefix)
