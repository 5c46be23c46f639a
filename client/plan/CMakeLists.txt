tfget_library(plan
  SOURCES install_requirement.cpp rivals.cpp
  PUBLIC tfget_host)
