tfget_library(net
  SOURCES
    arrival.cpp aws_signature.cpp bucket.cpp connection.cpp fetcher.cpp fetcher_part.cpp
    happy_eyeballs.cpp http.cpp keyring.cpp netrc.cpp network_settings.cpp pip_settings.cpp
    proxy.cpp response.cpp secret_path.cpp url.cpp
  LINUX posix/system_settings.cpp
  WINDOWS windows/system_settings.cpp
  PUBLIC tfget_archive tfget_trust
  PRIVATE Boost::headers Boost::url OpenSSL::SSL)
