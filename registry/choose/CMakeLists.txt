tfget_library(choose
  SOURCES
    built_from.cpp candidate.cpp family.cpp fewest.cpp fleet.cpp pythons.cpp fleet_question.cpp flavour.cpp project_source.cpp provides.cpp public_builds.cpp ranking.cpp
    report.cpp select.cpp siblings.cpp variant_fit.cpp
  PUBLIC tfget_inspect tfget_compat tfget_diagnose tfget_read)
tfget_embed(tfget_choose families.json flavours.json public_builds.jsonl)
