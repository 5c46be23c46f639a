tfget_test(server SOURCES http_test.cpp upload_handler_test.cpp LIBRARIES tfget_api)
