tfget_test(model SOURCES manifest_test.cpp model_test.cpp LIBRARIES tfget_model)

# tests/system/test_packaging.py compares this program's answers with Python's `packaging`.
add_executable(model_probe model_probe.cpp)
target_link_libraries(model_probe PRIVATE tfget_compat)
set_target_properties(model_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(model_probe PRIVATE -O0)
