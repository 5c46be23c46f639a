tfget_library(choose
  SOURCES built_from.cpp candidate.cpp family.cpp report.cpp select.cpp siblings.cpp provides.cpp
  PUBLIC tfget_compat tfget_read)
tfget_embed(tfget_choose families.json)
