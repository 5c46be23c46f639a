tfget_library(simple
  SOURCES
    host_offer.cpp offer.cpp page.cpp profile.cpp pull_through.cpp routes.cpp soundness.cpp
    shim_wheel.cpp team_files.cpp upstream.cpp upstream_pages.cpp warnings.cpp
  PUBLIC tfget_server_core)
