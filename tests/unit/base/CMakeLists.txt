tfget_test(base SOURCES base_test.cpp path_test.cpp secret_test.cpp LIBRARIES tfget_base)
