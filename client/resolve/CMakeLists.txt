tfget_library(resolve
  SOURCES
    explain.cpp facts.cpp graph.cpp plan_checks.cpp planner.cpp prefetcher.cpp provider.cpp
    provider_refusals.cpp pubgrub.cpp resolution.cpp runtimes.cpp solver.cpp
  PUBLIC tfget_plan tfget_env tfget_sources tfget_fetch tfget_runtime)
