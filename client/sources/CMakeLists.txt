target_sources(tfget_client PRIVATE index_relay.cpp indexes.cpp precedence.cpp same_project.cpp source.cpp)
tfget_embed(tfget_client local_labels.json)
