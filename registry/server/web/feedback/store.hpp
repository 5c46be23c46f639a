#pragma once

#include <vector>

#include "registry/server/web/feedback/records.hpp"
#include "registry/store/catalog.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline server {

/// All reports of one outcome on one kind of machine.
struct ReportTally {
  Outcome outcome;
  Host host;
  std::int64_t count = 0;
  Time last_seen = 0;
};

/// All requests for one spec from one kind of machine.
struct RequestTally {
  BuildRequest request;
  std::int64_t count = 0;
  Time first_seen = 0;
  Time last_seen = 0;
};

/// Reports and requests in a registry's catalogue. Equal ones are counted in one row, and past a
/// cap the row that was seen longest ago makes room. Who sent them is not kept.
class FeedbackStore {
 public:
  static constexpr std::int64_t most_reports_of_a_build = 200;
  static constexpr std::int64_t most_requests = 2000;

  explicit FeedbackStore(Catalog& catalog) : m_catalog(&catalog), m_database(&catalog.database()) {}

  /// Each returns how often the same has now been told; a report on no listed build gives 0.
  std::int64_t add(const SmokeReport& report, Time now);
  std::int64_t add(const BuildRequest& request, Time now);

  /// Latest first.
  std::vector<ReportTally> reports_on(const Digest& sha256);
  std::size_t count_requests();
  /// Those for one spec stand together, and the spec that was asked for last comes first.
  std::vector<RequestTally> requests(std::size_t offset, std::size_t limit);

 private:
  Catalog* m_catalog;
  Database* m_database;
};

}  // namespace tfget::inline server
