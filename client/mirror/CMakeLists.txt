tfget_library(mirror
  SOURCES bundle.cpp check.cpp own_tree.cpp parts.cpp sync.cpp tar.cpp tree_copy.cpp update.cpp
  PUBLIC tfget_sources tfget_fetch tfget_interpreter tfget_registry
  PRIVATE LibArchive::LibArchive)
