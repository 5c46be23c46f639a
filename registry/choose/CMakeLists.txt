tfget_library(choose
  SOURCES built_from.cpp candidate.cpp family.cpp report.cpp select.cpp siblings.cpp supplies.cpp
  PUBLIC tfget_compat tfget_source)
tfget_embed(tfget_choose families.json)
