tfget_library(plan
  SOURCES install_requirement.cpp plan.cpp rivals.cpp
  PUBLIC tfget_host)
