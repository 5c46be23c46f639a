tfget_library(mirror
  SOURCES bundle.cpp check.cpp export_base.cpp lifetime.cpp own_tree.cpp parts.cpp sync.cpp tar.cpp tree_copy.cpp update.cpp
  PUBLIC tfget_sources tfget_fetch tfget_interpreter tfget_registry
  PRIVATE LibArchive::LibArchive)
