tfget_test(inspect
  SOURCES declared_test.cpp readers_test.cpp secrets_test.cpp
  LIBRARIES tfget_inspect tfget_compat)
