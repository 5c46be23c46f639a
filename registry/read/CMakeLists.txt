tfget_library(read
  SOURCES
    index_page.cpp python_index.cpp registry_api.cpp registry_reader.cpp shared_files.cpp trust_store.cpp
    upstream_listing.cpp
  PUBLIC tfget_net)
