#include "client/fetch/sdist.hpp"

#include "schema/base/ranges.hpp"

namespace tfget::inline fetch {

CandidatePtr BuildContext::framework_for(const Candidate& source) const {
  if (!source.builds_with) {
    return nullptr;
  }
  const std::string& name = source.builds_with->name;
  const CandidatePtr* planned =
      find_by(chosen, name, [](const CandidatePtr& each) { return each->build.name; });
  if (planned != nullptr) {
    return *planned;
  }
  return env != nullptr ? lookup(env->installed, name).value_or(nullptr) : nullptr;
}

std::string BuildContext::framework_id(const Candidate& source) const {
  const CandidatePtr framework = framework_for(source);
  if (!framework) {
    return {};
  }
  const IndexFile& file = framework->file;
  return fmt::format(
      "{} {}", framework->build.title(),
      file.sha256 ? file.sha256->hex() : framework->installed_info.string() + file.url.str());
}

}  // namespace tfget::inline fetch
