#include "client/interpreter/managed_python.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"

namespace tfget::inline interpreter {
namespace {

constexpr std::string_view part_fact = "interpreter-part";

}  // namespace

std::vector<CondaPackage> needed_by_python(const std::vector<CondaPackage>& solved) {
  std::vector<CondaPackage> needed;
  std::set<std::string> seen{"pip"};
  for (Strings waiting{"python"}; !waiting.empty();) {
    const std::string spec = std::move(waiting.back());
    waiting.pop_back();
    const std::string name = spec.substr(0, spec.find_first_of(" <>=!~["));
    const auto package = std::ranges::find(solved, name, &CondaPackage::name);
    if (package != solved.end() && seen.insert(name).second) {
      needed.push_back(*package);
      waiting.insert(waiting.end(), package->depends.begin(), package->depends.end());
    }
  }
  return needed;
}

void record_parts(Build& python, const ManagedPython& managed) {
  Sha256 hash;
  for (const CandidatePtr& part : managed.parts) {
    hash.update(part->file.sha256.value().bytes());
  }
  const std::string set = hash.finish().short_hex();
  if (includes(python.evidence, set, &Evidence::where)) {
    return;
  }
  for (std::size_t i = 1; i < managed.parts.size(); ++i) {
    const Candidate& part = *managed.parts[i];
    python.evidence.push_back(
        {std::string(part_fact), part.build.name, set, part.file.sha256.value().hex()});
  }
}

std::vector<std::map<Digest, std::string>> part_sets(const Build& python) {
  std::map<std::string, std::map<Digest, std::string>> by_id;
  for (const Evidence& evidence : python.evidence) {
    if (evidence.fact == part_fact) {
      // One that cannot be read is then a part that no source has.
      by_id[evidence.where].emplace(Digest::try_parse(evidence.detail).value_or(Digest()),
                                    evidence.file);
    }
  }
  std::vector<std::map<Digest, std::string>> sets(by_id.empty() ? 1 : 0);
  for (auto& [id, set] : by_id) {
    sets.push_back(std::move(set));
  }
  return sets;
}

}  // namespace tfget::inline interpreter
