tfget_test(client SOURCES
  brute_force_test.cpp fleet_test.cpp install_test.cpp linker_test.cpp modules_test.cpp
  public_builds_test.cpp resolution_test.cpp runtime_test.cpp select_test.cpp
  LIBRARIES tfget_builder tfget_install)
