add_subdirectory(binary)
add_subdirectory(isa)

tfget_library(inspect
  SOURCES
    artifact.cpp artifact_name.cpp backend_needs.cpp claims.cpp contents.cpp cross_check.cpp
    declared.cpp exports.cpp fatbin.cpp file_kind.cpp framework.cpp gpu_code.cpp gpu_needs.cpp
    inspect.cpp leaks.cpp library_facts.cpp library_needs.cpp opened_names.cpp package_needs.cpp
    packing.cpp parts.cpp pattern.cpp providers.cpp roles.cpp sdist.cpp secrets.cpp standalone.cpp
    system_needs.cpp vendor_code.cpp wrapping.cpp runtime/gather.cpp runtime/labels.cpp
    runtime/reading.cpp runtime/rule.cpp runtime/tree.cpp runtime/versions.cpp
  PUBLIC tfget_archive tfget_binary tfget_isa tfget_pack
  PRIVATE tfget_compat PkgConfig::LZ4 PkgConfig::ZSTD)
tfget_embed(tfget_inspect data/frameworks.json data/library_facts.json data/runtime_files.json)
