tfget_library(session
  SOURCES
    choice.cpp destinations.cpp locked_request.cpp prefix_target.cpp session.cpp
    session_registries.cpp target.cpp
  PUBLIC
    tfget_host tfget_conda tfget_config tfget_env tfget_sources tfget_imports tfget_resolve
    tfget_interpreter tfget_lock tfget_install tfget_prefix)
