#pragma once

#include <string>
#include <vector>

#include "registry/store/database.hpp"
#include "schema/base/json.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline store {

struct AuditEntry {
  Time time = 0;
  std::string actor;    ///< A token's name, or "local:USER" for a command run on the folder.
  std::string action;   ///< "publish", "yank", "token-new" and so on.
  std::string subject;  ///< A build's title, or a name.
  std::string sha256;   ///< The build's, or empty.
  std::string detail;
  std::int64_t id = 0;

  Json to_json() const;
};

/// Who did what. An entry is written in the transaction of the change that it tells of.
class AuditLog {
 public:
  explicit AuditLog(Database& database) : m_database(&database) {}

  void add(const AuditEntry& entry);
  /// The newest `limit` entries whose id is below `before`, newest first.
  std::vector<AuditEntry> latest(std::int64_t limit, std::int64_t before = INT64_MAX);

 private:
  Database* m_database;
};

}  // namespace tfget::inline store
