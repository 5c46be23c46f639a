target_sources(tfget PRIVATE mirror_commands.cpp summary.cpp sync_command.cpp)
