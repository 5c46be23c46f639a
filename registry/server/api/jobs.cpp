#include "registry/server/api/jobs.hpp"

#include "registry/server/http/message.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline server {
namespace {

constexpr std::chrono::seconds longest_wait{10};
constexpr std::chrono::milliseconds asking_pause{200};
/// How long a verdict is kept for a sender who has stopped asking.
constexpr Time verdict_life = 600;
/// Each holds one of the server's connections to PostgreSQL.
constexpr std::size_t most_shared_jobs = 4;

Json refusal_json(const Error& error) {
  const auto* http = dynamic_cast<const HttpError*>(&error);
  return Json::object({{"kind", static_cast<int>(error.kind())},
                       {"status", http != nullptr ? Json(http->status()) : Json()},
                       {"code", error.code()},
                       {"message", error.what()},
                       {"hint", error.hint()},
                       {"details", error.details()}});
}

Json verdict_on(const Jobs::Work& work) {
  try {
    return Json::object({{"result", work()}});
  } catch (const Error& error) {
    return refusal_json(error);
  } catch (const std::exception& error) {
    return refusal_json(Error(ErrorKind::failure, error.what()));
  }
}

Json result_in(const JsonView& verdict) {
  if (!verdict["result"].is_null()) {
    return verdict["result"].copy();
  }
  if (verdict["status"].is_null()) {
    throw Error(static_cast<ErrorKind>(verdict["kind"].integer()), verdict["message"].str(),
                verdict["hint"].str(), verdict["details"].strings())
        .with_code(verdict["code"].str_or());
  }
  throw HttpError(static_cast<int>(verdict["status"].integer()), verdict["message"].str(),
                  verdict["hint"].str(), verdict["details"].strings());
}

}  // namespace

std::optional<Json> Jobs::result_of(const std::string& name, const Work& work) {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  for (bool is_late = false;; is_late = std::chrono::steady_clock::now() >= deadline) {
    const bool shared = m_service->registry()->catalog().database().is_shared();
    if (const auto verdict = take_verdict(name, shared)) {
      return result_in(verdict->view());
    }
    if (is_late) {
      return std::nullopt;
    }
    if (const auto running = start(name, work, shared)) {
      running->wait_until(deadline);
    } else {
      sleep_milliseconds(static_cast<int>(asking_pause.count()));
    }
  }
}

std::optional<std::shared_future<void>> Jobs::start(const std::string& name, const Work& work,
                                                    bool shared) {
  const std::scoped_lock lock(m_mutex);
  std::erase_if(m_running, [](const auto& job) {
    return job.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (!m_running.contains(name) && !m_verdicts.contains(name) &&
      (!shared || m_running.size() < most_shared_jobs)) {
    m_running[name] = std::async(std::launch::async, &Jobs::run, this, name, work, shared);
  }
  return m_running.contains(name) ? std::optional(m_running[name]) : std::nullopt;
}

void Jobs::run(const std::string& name, const Work& work, bool shared) {
  std::optional<Json> verdict;
  if (!shared) {
    verdict = verdict_on(work);
  } else {
    try {
      const Service::Lease registry = m_service->registry();
      Database& database = registry->catalog().database();
      const Database::Lock claim(database, name, Database::Lock::Wait::no);
      if (!claim.is_held() ||
          !database.run("SELECT 1 FROM verdicts WHERE job = ?", {name}).empty()) {
        return sleep_milliseconds(static_cast<int>(asking_pause.count()));
      }
      verdict = verdict_on(work);
      database.run("DELETE FROM verdicts WHERE time < ?", {current_time() - verdict_life});
      database.run("INSERT INTO verdicts VALUES (?, ?, ?)",
                   {name, current_time(), verdict->dump()});
      return;
    } catch (const Error& error) {
      verdict = verdict.value_or(refusal_json(error));  // This server alone can give it.
    }
  }
  const std::scoped_lock lock(m_mutex);
  m_verdicts[name] = {current_time(), std::move(*verdict)};
}

std::optional<Json> Jobs::take_verdict(const std::string& name, bool shared) {
  const Time oldest = current_time() - verdict_life;
  {
    const std::scoped_lock lock(m_mutex);
    std::erase_if(m_verdicts, [&](const auto& kept) { return kept.second.first < oldest; });
    if (auto kept = m_verdicts.extract(name)) {
      return std::move(kept.mapped().second);
    }
  }
  if (!shared) {
    return std::nullopt;
  }
  const auto rows = m_service->registry()->catalog().database().run(
      "DELETE FROM verdicts WHERE job = ? RETURNING verdict, time", {name});
  return rows.empty() || rows[0].integer(1) < oldest
             ? std::nullopt
             : std::optional(Json::parse(rows[0].text(0), "a verdict", ErrorKind::failure));
}

}  // namespace tfget::inline server
