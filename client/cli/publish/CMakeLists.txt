target_sources(tfget PRIVATE join_command.cpp publish_command.cpp signed_file.cpp yank_command.cpp)
