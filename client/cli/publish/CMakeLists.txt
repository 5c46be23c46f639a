target_sources(tfget PRIVATE join_command.cpp publish_command.cpp yank_command.cpp)
