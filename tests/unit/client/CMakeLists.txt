tfget_test(client SOURCES install_test.cpp modules_test.cpp resolve_test.cpp runtime_test.cpp LIBRARIES tfget_client)
