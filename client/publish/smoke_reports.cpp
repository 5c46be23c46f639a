#include "client/publish/smoke_reports.hpp"

#include "client/publish/deliver.hpp"

namespace tfget::inline publish {

void SmokeReports::add(const Receipt& receipt, const SmokeResult& result, const Host& host) {
  const bool passed = result.status == SmokeResult::Status::passed;
  if (receipt.origin != Origin::registry || !receipt.signature ||
      (!passed && result.status != SmokeResult::Status::failed)) {
    return;
  }
  // A build that was only imported has not passed on the GPU.
  const bool on_gpu = result.on_gpu && !(passed && result.gpu_untested);
  SmokeReport report{
      receipt.sha256, {passed, on_gpu ? Device::gpu : Device::cpu, result.cause}, host};
  report.host.interpreters.clear();
  m_reports.emplace_back(receipt, std::move(report));
}

void SmokeReports::send() const {
  if (!m_wanted) {
    return;
  }
  Session& session = *m_session;
  if (m_reports.empty()) {
    session.reporter().note("nothing to report: no build from a registry was smoke-tested");
  }
  for (const auto& [receipt, report] : m_reports) {
    try {
      const Url& registry = session.registry_of(receipt).address().url;
      deliver(report, registry, session.fetcher());
      session.reporter().note(fmt::format("reported to {} that {} {}", registry.shown(),
                                          receipt.build.title(),
                                          report.outcome.passed ? "passed" : "failed"));
    } catch (const Error& error) {
      session.reporter().warn(
          fmt::format("the report on {} was not sent: {}", receipt.build.title(), error.what()));
      if (error.kind() == ErrorKind::interrupted) {
        return;
      }
    }
  }
}

}  // namespace tfget::inline publish
