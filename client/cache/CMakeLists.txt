tfget_library(cache
  SOURCES cache.cpp entry.cpp layout.cpp pool.cpp prune.cpp usage.cpp
  PUBLIC tfget_env)
