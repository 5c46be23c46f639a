target_sources(tfget_client PRIVATE bytecode.cpp interpreter.cpp search_path.cpp shadows.cpp startup.cpp)
tfget_embed(tfget_client check_bytecode.py virtualenv_hooks.json)
