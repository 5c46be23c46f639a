tfget_library(trust
  SOURCES
    deleted.cpp index.cpp jwt.cpp key.cpp policy.cpp pruned.cpp role.cpp role_key.cpp root_proposal.cpp statement.cpp
    tuf.cpp tuf_writer.cpp updater.cpp
  PUBLIC tfget_model
  PRIVATE OpenSSL::Crypto)
