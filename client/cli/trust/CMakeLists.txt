target_sources(tfget PRIVATE key_commands.cpp pin_commands.cpp root_commands.cpp source_commands.cpp)

add_executable(tuf-client tuf_client.cpp)
target_link_libraries(tuf-client PRIVATE tfget_read)
