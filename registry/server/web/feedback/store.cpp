#include "registry/server/web/feedback/store.hpp"

#include "registry/server/web/feedback/hardware.hpp"

namespace tfget::inline server {
namespace {

Json stored(const std::string& text) {
  return Json::parse(text, "a row of the catalogue", ErrorKind::failure);
}

/// Adds to a row's count, or makes the row, in a transaction. PostgreSQL has no key on which an
/// insert could conflict.
std::int64_t count_again(Database& database, const std::string& update, std::string_view insert,
                         const std::vector<SqlValue>& values) {
  const auto counted = database.run(update + " RETURNING count", values);
  if (counted.empty()) {
    database.run(insert, values);
  }
  return counted.empty() ? 1 : counted[0].integer(0);
}

}  // namespace

std::int64_t FeedbackStore::add(const SmokeReport& report, Time now) {
  const std::string sha256 = report.sha256.hex();
  const std::string host = hardware_of(report.host).to_json().dump();
  const std::string result = report.outcome.to_json().dump();
  auto change = m_catalog->transaction();
  if (m_database->run("SELECT 1 FROM builds WHERE sha256 = ?", {sha256}).empty()) {
    return 0;
  }
  const std::int64_t count = count_again(
      *m_database,
      "UPDATE reports SET count = count + 1, last_seen = ? WHERE sha256 = ? AND host = ? AND "
      "result = ?",
      "INSERT INTO reports (count, last_seen, sha256, host, result) VALUES (1, ?, ?, ?, ?)",
      {now, sha256, host, result});
  m_database->run(
      "DELETE FROM reports WHERE sha256 = ? AND (host, result) NOT IN ("
      "SELECT host, result FROM reports WHERE sha256 = ? "
      "ORDER BY (host = ? AND result = ?) DESC, last_seen DESC LIMIT ?)",
      {sha256, sha256, host, result, most_reports_of_a_build});
  change.commit();
  return count;
}

std::int64_t FeedbackStore::add(const BuildRequest& request, Time now) {
  const std::string spec = request.requirement.str();
  // The wanted device is part of what tells one machine's request from another's.
  const std::string host =
      hardware_of(request.host).to_json().set("device", to_string(request.device)).dump();
  auto change = m_catalog->transaction();
  const std::int64_t count = count_again(
      *m_database,
      "UPDATE requests SET count = count + 1, last_seen = ?, first_seen = coalesce(first_seen, ?) "
      "WHERE spec = ? AND host = ?",
      "INSERT INTO requests (count, last_seen, first_seen, spec, host) VALUES (1, ?, ?, ?, ?)",
      {now, now, spec, host});
  if (count_requests() > most_requests) {
    m_database->run(
        "DELETE FROM requests WHERE (spec, host) IN (SELECT spec, host FROM requests "
        "WHERE spec <> ? OR host <> ? ORDER BY last_seen LIMIT 1)",
        {spec, host});
  }
  change.commit();
  return count;
}

std::vector<ReportTally> FeedbackStore::reports_on(const Digest& sha256) {
  std::vector<ReportTally> tallies;
  for (const SqlRow& row :
       m_database->run("SELECT result, host, count, last_seen FROM reports WHERE sha256 = ? "
                       "ORDER BY last_seen DESC, host, result",
                       {sha256.hex()})) {
    const Json result = stored(row.text(0));
    const Json host = stored(row.text(1));
    tallies.push_back({Outcome::from_json(result.view()), Host::from_json(host.view()),
                       row.integer(2), row.integer(3)});
  }
  return tallies;
}

std::size_t FeedbackStore::count_requests() {
  return static_cast<std::size_t>(
      m_database->run("SELECT count(*) FROM requests").at(0).integer(0));
}

std::vector<RequestTally> FeedbackStore::requests(std::size_t offset, std::size_t limit) {
  std::vector<RequestTally> tallies;
  for (const SqlRow& row : m_database->run(
           "SELECT spec, host, count, first_seen, last_seen FROM requests "
           "ORDER BY max(last_seen) OVER (PARTITION BY spec) DESC, spec, count DESC, host "
           "LIMIT ? OFFSET ?",
           {static_cast<std::int64_t>(limit), static_cast<std::int64_t>(offset)})) {
    const Json host = stored(row.text(1));
    tallies.push_back({{Requirement::parse(row.text(0)), parse_device(host.view()["device"].str()),
                        Host::from_json(host.view())},
                       row.integer(2),
                       row.integer(3),
                       row.integer(4)});
  }
  return tallies;
}

}  // namespace tfget::inline server
