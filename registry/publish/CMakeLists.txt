tfget_library(registry
  SOURCES
    deleting.cpp key_files.cpp key_ring.cpp opening.cpp privacy.cpp publishers.cpp registry.cpp roots.cpp
    signing.cpp summary.cpp twins.cpp unfinished.cpp upstream_use.cpp
  PUBLIC tfget_store)
