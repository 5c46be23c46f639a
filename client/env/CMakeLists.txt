tfget_library(env
  SOURCES
    claims.cpp conflict.cpp copier.cpp damage.cpp environment.cpp environment_lock.cpp external.cpp
    history.cpp hook.cpp journal.cpp layout.cpp library_set.cpp modules.cpp name_lists.cpp
    overlap.cpp owners.cpp preloads.cpp receipt.cpp receipt_search.cpp records.cpp restart.cpp
    search_path.cpp set_apart.cpp staging.cpp transaction.cpp undo.cpp venv.cpp wheel_files.cpp
  LINUX posix/scripts.cpp
  WINDOWS windows/scripts.cpp
  PUBLIC tfget_host tfget_plan)
tfget_embed(tfget_env load_runtime.py)
