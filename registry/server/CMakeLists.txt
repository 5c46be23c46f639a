tfget_library(server_core
  SOURCES
    core/request.cpp core/access.cpp core/description.cpp core/inspection.cpp core/issuers.cpp core/log.cpp core/metrics.cpp core/project_cache.cpp
    core/response_cache.cpp core/router.cpp core/service.cpp core/snapshot.cpp core/tree.cpp
    http/connection.cpp http/message.cpp http/response_head.cpp http/request_parser.cpp
    http/workers.cpp
  PUBLIC tfget_admin
  PRIVATE Boost::headers)

add_subdirectory(simple)
add_subdirectory(web)

tfget_library(api
  SOURCES
    api/access_routes.cpp api/fleet_routes.cpp api/identity_routes.cpp api/importing.cpp api/upload_handler.cpp api/jobs.cpp api/legacy_routes.cpp
    api/multipart.cpp api/pieces.cpp api/publish_routes.cpp api/query_routes.cpp api/uploads.cpp
  PUBLIC tfget_admin tfget_inspect tfget_simple tfget_web)
tfget_embed(tfget_api
  ../../schema/json/openapi.json ../../schema/json/build.schema.json
  ../../schema/json/common.schema.json ../../schema/json/host.schema.json)

tfget_library(server
  LINUX http/linux/send_file.cpp http/server.cpp http/socket_channel.cpp renewer.cpp serve.cpp
  WINDOWS windows/serve.cpp
  PUBLIC tfget_api
  PRIVATE Boost::headers OpenSSL::SSL)
