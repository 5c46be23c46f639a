tfget_library(cache
  SOURCES bytecode_bundle.cpp cache.cpp compressed.cpp entry.cpp layout.cpp pool.cpp prune.cpp usage.cpp
  PUBLIC tfget_env tfget_pack)
