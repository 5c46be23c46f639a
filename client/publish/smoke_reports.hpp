#pragma once

#include <vector>

#include "client/session/session.hpp"
#include "client/smoke/smoke.hpp"
#include "registry/server/web/feedback/records.hpp"

namespace tfget::inline publish {

inline constexpr const char* report_help =
    "Send the smoke test's result and this machine's hardware to the registry, without names or "
    "paths";

/// The smoke results that `--report` sends, each to the registry that its build came from.
class SmokeReports {
 public:
  /// Unless they are `wanted`, nothing is sent.
  SmokeReports(Session& session, bool wanted) : m_session(&session), m_wanted(wanted) {}
  /// Passes over a build that came from no registry, and a result that says nothing of the build.
  void add(const Receipt& receipt, const SmokeResult& result, const Host& host);
  /// What cannot be sent is a warning, and no Error.
  void send() const;

 private:
  Session* m_session;
  bool m_wanted;
  std::vector<std::pair<Receipt, SmokeReport>> m_reports;
};

}  // namespace tfget::inline publish
