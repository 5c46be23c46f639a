#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "registry/source/local_server.hpp"
#include "registry/source/python_index.hpp"
#include "schema/base/files.hpp"

namespace tfget {

/// Passes an index on to a child process, which then needs none of its secrets.
class IndexRelay {
 public:
  /// Whether a child that read `index` itself would get a secret, or use plain HTTP.
  static bool is_needed_for(const PythonIndex& index);

  /// Files wait in a new folder in `scratch`.
  IndexRelay(PythonIndex index, const Path& scratch);

  std::string url() const { return m_server.url() + "simple/"; }
  /// The first thing that the index failed to give since this was last asked.
  std::optional<Error> take_failure();

 private:
  LocalServer::Answer answer(std::string_view path);
  LocalServer::Answer page_of(const std::string& project);
  LocalServer::Answer content_of(const IndexFile& file);

  PythonIndex m_index;
  TempDir m_folder;
  std::vector<IndexFile> m_listed;
  std::mutex m_mutex;
  std::optional<Error> m_failure;
  LocalServer m_server;
};

}  // namespace tfget
