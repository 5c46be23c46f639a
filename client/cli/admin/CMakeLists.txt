target_sources(tfget PRIVATE
  identity_commands.cpp import_command.cpp member_commands.cpp place.cpp registry_commands.cpp
  removal_commands.cpp serve_command.cpp storage_commands.cpp upkeep_commands.cpp
  upstream_commands.cpp)
