tfget_test(registry SOURCES registry_test.cpp storage_test.cpp LIBRARIES tfget_registry tfget_read)
