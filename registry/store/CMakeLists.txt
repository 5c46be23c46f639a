tfget_library(store
  SOURCES
    access.cpp audit.cpp bucket_tree.cpp catalog.cpp catalog_copy.cpp database.cpp folder_tree.cpp
    libpq.cpp readings.cpp migrations.cpp own_names.cpp postgres.cpp postgres_text.cpp public_tree.cpp
    s3_reply.cpp sqlite.cpp storage.cpp
  PUBLIC tfget_read
  PRIVATE Boost::headers SQLite::SQLite3)
