tfget_test(trust SOURCES jwt_test.cpp trust_test.cpp LIBRARIES tfget_trust)
