tfget_library(admin
  SOURCES backup.cpp check.cpp collect.cpp hosts.cpp identity.cpp inventory.cpp members.cpp move.cpp retention.cpp transfer.cpp
  PUBLIC tfget_choose tfget_registry)
