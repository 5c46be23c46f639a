target_sources(tfget PRIVATE
  upkeep_commands.cpp member_commands.cpp place.cpp registry_commands.cpp serve_command.cpp
  storage_commands.cpp)
