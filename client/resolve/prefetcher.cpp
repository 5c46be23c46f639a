#include "client/resolve/prefetcher.hpp"

#include <algorithm>
#include <future>

#include "registry/choose/family.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline resolve {
namespace {

constexpr std::uint64_t large_wheel = 16 * limits::mib;
/// For a framework's wheel on a page that gives no sizes.
constexpr std::uint64_t usual_size = 200 * limits::mib;

/// Answers as a CandidateProvider does, but gives up where that would take a download or a build.
class Prefetcher final : public CandidateProvider {
 public:
  Prefetcher(const Request& request, const TargetEnv& env, const PlanningTools& tools,
             std::function<bool()> is_too_late)
      : CandidateProvider(request, env, tools),
        m_peeker(tools.downloader),
        m_is_too_late(std::move(is_too_late)) {}

  std::optional<Requirements> requirements_of(const CandidatePtr& listed,
                                              const std::string& extra) override {
    if (m_is_too_late()) {
      fail(ErrorKind::failure, "a guess is no longer needed");
    }
    return !listed->is_sdist && learn(m_peeker->peeked(known(listed)))->dependencies_known
               ? CandidateProvider::requirements_of(listed, extra)
               : Requirements();
  }

 private:
  Downloader* m_peeker;
  std::function<bool()> m_is_too_late;
};

std::uint64_t likely_size(const Candidate& candidate) {
  const std::string& name = candidate.build.name;
  return candidate.file.size.value_or(
      family_of(name) != nullptr || is_runtime_package(name) ? usual_size : 0);
}

/// The smallest of the other wheels among `choices`, up to the size of `wheel` in all. The cache
/// finds a file again by its digest, so one without is left for later.
std::vector<CandidatePtr> companions_of(const CandidatePtr& wheel,
                                        const std::vector<Choice>& choices) {
  if (std::ranges::none_of(
          choices, [&](const Choice& choice) { return choice.candidate->id() == wheel->id(); })) {
    return {};
  }
  std::vector<CandidatePtr> others;
  for (const auto& [candidate, requirements, passed_over] : choices) {
    if (candidate->id() != wheel->id() && candidate->origin != Origin::installed &&
        !candidate->is_sdist && candidate->file.sha256 && !candidate->unpacked) {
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

}  // namespace

bool is_worth_looking_ahead(const Candidate& candidate) {
  return !candidate.is_sdist && likely_size(candidate) >= large_wheel;
}

void acquire_looking_ahead(const CandidatePtr& wheel, const Request& request, const TargetEnv& env,
                           const PlanningTools& tools) {
  auto acquiring = std::async(std::launch::async,
                              [&] { return tools.downloader->acquire(wheel, {}, request.hashes); });
  const auto is_over = [&] {
    return acquiring.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  try {
    Prefetcher prefetcher(request, env, tools, is_over);
    const auto outcome = solve(prefetcher.roots(), prefetcher);
    if (const auto* choices = std::get_if<std::vector<Choice>>(&outcome);
        choices != nullptr && !is_over()) {
      tools.downloader->acquire(companions_of(wheel, *choices), {}, request.hashes);
    }
  } catch (const Error&) {
    throw_if_interrupted();  // Planning will meet any other failure again, if it matters.
  }
  tools.facts->add(acquiring.get(), "");
}

}  // namespace tfget::inline resolve
