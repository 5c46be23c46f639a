tfget_library(source
  SOURCES
    arrival.cpp aws_signature.cpp bucket.cpp connection.cpp fetcher.cpp fetcher_part.cpp http.cpp
    index_page.cpp local_server.cpp network_settings.cpp pip_settings.cpp proxy.cpp
    python_index.cpp registry_api.cpp registry_reader.cpp response.cpp secret_path.cpp
    trust_store.cpp upstream_listing.cpp url.cpp
    happy_eyeballs.cpp
  LINUX posix/system_settings.cpp
  WINDOWS windows/system_settings.cpp
  PUBLIC tfget_archive tfget_trust
  PRIVATE Boost::headers Boost::url OpenSSL::SSL)
