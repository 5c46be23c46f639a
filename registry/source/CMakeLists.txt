tfget_library(source
  SOURCES
    aws_signature.cpp bucket.cpp connection.cpp fetcher.cpp fetcher_part.cpp http.cpp index_page.cpp
    pip_settings.cpp proxy.cpp python_index.cpp registry_api.cpp registry_reader.cpp response.cpp
    trust_store.cpp upstream_listing.cpp url.cpp
  LINUX posix/system_settings.cpp
  WINDOWS windows/system_settings.cpp
  PUBLIC tfget_archive tfget_trust
  PRIVATE Boost::headers OpenSSL::SSL)
