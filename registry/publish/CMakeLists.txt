tfget_library(registry
  SOURCES key_files.cpp key_ring.cpp opening.cpp publishers.cpp registry.cpp roots.cpp signing.cpp
  PUBLIC tfget_store)
