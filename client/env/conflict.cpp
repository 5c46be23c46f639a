#include "client/env/conflict.hpp"

#include <algorithm>

namespace tfget::inline env {
namespace {

/// The titles of the step called `name` and of all that need it, directly or not.
std::set<std::string> all_that_bring(const std::string& name, const Plan& plan) {
  std::set<std::string> titles;
  for (std::size_t known = SIZE_MAX; std::exchange(known, titles.size()) != titles.size();) {
    for (const Step& step : plan.steps) {
      const Build& build = step.candidate->build;
      if (build.name == name || titles.contains(build.title())) {
        titles.insert(build.title());
        titles.insert(step.needed_by.begin(), step.needed_by.end());
      }
    }
  }
  return titles;
}

std::string spec_of(const Step& step) {
  const Candidate& candidate = *step.candidate;
  const std::string extras = step.extras.empty() ? "" : "[" + join(step.extras, ",") + "]";
  if (candidate.origin != Origin::direct) {
    return fmt::format("{}{}=={}", candidate.build.name, extras, candidate.build.version.str());
  }
  const Url& url = candidate.file.url;
  return url.is_file() && extras.empty()
             ? url.file_path().string()
             : fmt::format("{}{} @ {}", candidate.build.name, extras, url.shown());
}

}  // namespace

PlanConflict::PlanConflict(const PathConflict& conflict, const Plan& plan)
    : PathConflict(conflict) {
  const std::set<std::string> first = all_that_bring(incoming(), plan);
  const std::set<std::string> second = all_that_bring(other(), plan);
  for (const Step& step : plan.steps) {
    const std::string title = step.candidate->build.title();
    if (step.requested && first.contains(title)) {
      (second.contains(title) ? m_requests->both : m_requests->only_incoming)
          .push_back(spec_of(step));
    } else if (step.requested) {
      (second.contains(title) ? m_requests->only_other : m_requests->neither)
          .push_back(spec_of(step));
    }
  }
}

}  // namespace tfget::inline env
