tfget_library(pack
  SOURCES frame.cpp index.cpp reader.cpp writer.cpp
  PUBLIC tfget_archive
  PRIVATE PkgConfig::ZSTD)
