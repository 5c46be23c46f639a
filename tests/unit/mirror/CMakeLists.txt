tfget_test(mirror SOURCES mirror_test.cpp LIBRARIES tfget_mirror)
