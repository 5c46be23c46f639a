tfget_library(fetch
  SOURCES
    acquire.cpp acquire_archive.cpp acquire_hashes.cpp acquire_metadata.cpp pack_transfer.cpp
    packed.cpp sdist.cpp
  PUBLIC tfget_host tfget_conda tfget_env tfget_cache tfget_sources)
