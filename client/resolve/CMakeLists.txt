tfget_library(resolve
  SOURCES
    exact.cpp explain.cpp facts.cpp flavours.cpp graph.cpp link_needs.cpp plan_checks.cpp plan_links.cpp planner.cpp prefetcher.cpp
    provider.cpp provider_installed.cpp provider_refusals.cpp pubgrub.cpp publishers.cpp
    resolution.cpp runtimes.cpp solver.cpp
  PUBLIC tfget_plan tfget_env tfget_linker tfget_sources tfget_fetch tfget_runtime)
