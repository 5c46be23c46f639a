tfget_library(fetch
  SOURCES
    checkout.cpp downloader.cpp downloader_source.cpp source_tree.cpp downloader_archive.cpp downloader_hashes.cpp downloader_metadata.cpp known_pieces.cpp pack_transfer.cpp
    packed.cpp sdist.cpp
  PUBLIC tfget_host tfget_conda tfget_env tfget_cache tfget_sources)
