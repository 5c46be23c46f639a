#include "registry/store/audit.hpp"

namespace tfget::inline store {

Json AuditEntry::to_json() const {
  return Json::object({{"id", id},
                       {"time", format_time(time)},
                       {"actor", actor},
                       {"action", action},
                       {"subject", subject},
                       {"sha256", Json::or_null(sha256)},
                       {"detail", Json::or_null(detail)}});
}

void AuditLog::add(const AuditEntry& entry) {
  m_database->run(
      "INSERT INTO audit (time, actor, action, subject, sha256, detail) VALUES (?, ?, ?, ?, ?, ?)",
      {entry.time, entry.actor, entry.action, entry.subject, entry.sha256, entry.detail});
}

std::vector<AuditEntry> AuditLog::latest(std::int64_t limit, std::int64_t before) {
  std::vector<AuditEntry> entries;
  for (const auto& row : m_database->run("SELECT time, actor, action, subject, sha256, detail, id "
                                         "FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?",
                                         {before, limit})) {
    entries.push_back({row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4),
                       row.text(5), row.integer(6)});
  }
  return entries;
}

}  // namespace tfget::inline store
