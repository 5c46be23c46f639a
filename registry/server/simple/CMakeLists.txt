tfget_library(simple
  SOURCES
    flavour_offer.cpp hiding.cpp host_offer.cpp offer.cpp page.cpp profile.cpp pull_through.cpp routes.cpp soundness.cpp
    shim_wheel.cpp team_files.cpp upstream.cpp upstream_chain.cpp upstream_keeper.cpp upstream_order.cpp upstream_pages.cpp warnings.cpp
  PUBLIC tfget_server_core)
