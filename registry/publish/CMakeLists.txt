tfget_library(registry
  SOURCES
    key_files.cpp key_ring.cpp opening.cpp privacy.cpp publishers.cpp registry.cpp roots.cpp
    signing.cpp twins.cpp unfinished.cpp
  PUBLIC tfget_store)
