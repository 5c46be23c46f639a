tfget_library(admin
  SOURCES backup.cpp check.cpp collect.cpp inventory.cpp members.cpp move.cpp transfer.cpp
  PUBLIC tfget_registry)
