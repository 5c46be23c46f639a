tfget_library(imports
  SOURCES bytecode.cpp interpreter.cpp shadows.cpp startup.cpp
  PUBLIC tfget_env)
tfget_embed(tfget_imports check_bytecode.py virtualenv_hooks.json)
