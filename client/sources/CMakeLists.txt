tfget_library(sources
  SOURCES
    download_table.cpp downloads.cpp
    indexes.cpp mirror_layout.cpp precedence.cpp same_project.cpp source.cpp
    sources.cpp trees.cpp variant_wheels.cpp vendor_table.cpp vendors.cpp
  PUBLIC tfget_config tfget_cache tfget_registry)
tfget_embed(tfget_sources local_labels.json vendors.json)
tfget_embed(tfget_sources pinned_downloads.json)
