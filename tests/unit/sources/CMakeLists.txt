tfget_test(sources SOURCES config_test.cpp precedence_test.cpp LIBRARIES tfget_sources)
