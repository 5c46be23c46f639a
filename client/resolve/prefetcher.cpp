#include "client/resolve/prefetcher.hpp"

#include <algorithm>
#include <future>

#include "registry/choose/family.hpp"
#include "schema/base/system.hpp"

namespace tfget {
namespace {

constexpr std::uint64_t large_wheel = 16 * limits::mib;
/// For a framework's wheel on a page that gives no sizes.
constexpr std::uint64_t usual_size = 200 * limits::mib;

/// Answers as a CandidateProvider does, but gives up where that would take a download or a build.
class Prefetcher final : public Provider {
 public:
  Prefetcher(CandidateProvider& provider, Acquirer& acquirer, std::function<bool()> is_too_late)
      : m_provider(&provider), m_acquirer(&acquirer), m_is_too_late(std::move(is_too_late)) {}

  CandidatePtr installed(const std::string& name) override { return m_provider->installed(name); }
  bool keeps(const Requirements& requirements) override { return m_provider->keeps(requirements); }
  std::string sibling(const Requirements& requirements) override {
    return m_provider->sibling(requirements);
  }
  Device device() override { return m_provider->device(); }
  bool should_wait(const Requirements& requirements) override {
    return m_provider->should_wait(requirements);
  }
  std::vector<CandidatePtr> candidates(const std::string& name) override {
    return m_provider->candidates(name);
  }
  CandidatePtr best(const Requirements& requirements, const Filter& is_allowed) override {
    return m_provider->best(requirements, is_allowed);
  }
  std::vector<CandidatePtr> withheld(const Requirements& requirements) override {
    return m_provider->withheld(requirements);
  }
  void prefetch(const std::vector<Requirements>& projects) override {
    m_provider->prefetch(projects);
  }

  std::optional<Requirements> requirements_of(Candidate& candidate,
                                              const std::string& extra) override {
    if (m_is_too_late()) {
      fail(ErrorKind::failure, "a guess is no longer needed");
    }
    m_acquirer->peek_dependencies(candidate);
    return candidate.dependencies_known && !candidate.is_sdist
               ? m_provider->requirements_of(candidate, extra)
               : Requirements();
  }

 private:
  CandidateProvider* m_provider;
  Acquirer* m_acquirer;
  std::function<bool()> m_is_too_late;
};

std::uint64_t likely_size(const Candidate& candidate) {
  const std::string& name = candidate.build.name;
  return candidate.file.size.value_or(
      family_of(name) != nullptr || is_runtime_package(name) ? usual_size : 0);
}

/// The smallest of the other wheels among `choices`, up to the size of `wheel` in all.
std::vector<CandidatePtr> companions_of(const CandidatePtr& wheel,
                                        const std::vector<Choice>& choices) {
  if (std::ranges::count(choices, wheel, &Choice::candidate) == 0) {
    return {};
  }
  std::vector<CandidatePtr> others;
  for (const auto& [candidate, requirements, passed_over] : choices) {
    if (candidate != wheel && candidate->origin != Origin::installed && !candidate->is_sdist &&
        !candidate->unpacked) {
      others.push_back(candidate);
    }
  }
  std::ranges::sort(others, {}, [](const CandidatePtr& other) { return likely_size(*other); });
  std::uint64_t total = 0;
  std::erase_if(others, [&](const CandidatePtr& other) {
    return (total += likely_size(*other)) > likely_size(*wheel);
  });
  return others;
}

/// Works on copies, so that a failure leaves nothing half learned.
void acquire_all_or_none(const std::vector<CandidatePtr>& candidates, Acquirer& acquirer) {
  std::vector<CandidatePtr> copies;
  copies.reserve(candidates.size());
  for (const CandidatePtr& candidate : candidates) {
    copies.push_back(std::make_shared<Candidate>(*candidate));
  }
  acquirer.acquire(copies, nullptr);
  for (std::size_t index = 0; index < copies.size(); ++index) {
    *candidates[index] = std::move(*copies[index]);
  }
}

}  // namespace

bool is_worth_looking_ahead(const Candidate& candidate) {
  return !candidate.is_sdist && likely_size(candidate) >= large_wheel;
}

void acquire_looking_ahead(const CandidatePtr& wheel, CandidateProvider& scout,
                           Acquirer& acquirer) {
  // The solver reads the candidate meanwhile, so the other thread has one of its own.
  const auto copy = std::make_shared<Candidate>(*wheel);
  auto acquiring = std::async(std::launch::async, [&] { acquirer.acquire({copy}, nullptr); });
  const auto is_over = [&] {
    return acquiring.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  try {
    Prefetcher prefetcher(scout, acquirer, is_over);
    const auto outcome = solve(scout.roots(), prefetcher);
    if (const auto* choices = std::get_if<std::vector<Choice>>(&outcome);
        choices != nullptr && !is_over()) {
      acquire_all_or_none(companions_of(wheel, *choices), acquirer);
    }
  } catch (const Error&) {
    throw_if_interrupted();  // Planning will meet any other failure again, if it matters.
  }
  acquiring.get();
  *wheel = std::move(*copy);
}

}  // namespace tfget
