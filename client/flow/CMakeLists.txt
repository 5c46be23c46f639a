tfget_library(flow
  SOURCES
    host_plans.cpp library_choice.cpp places.cpp python_search.cpp saved_choice.cpp suggest.cpp
    wanted.cpp
  PUBLIC
    tfget_host tfget_interpreter tfget_lock tfget_install tfget_prefix tfget_mirror tfget_session)
