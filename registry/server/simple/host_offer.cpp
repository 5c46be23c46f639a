#include <algorithm>
#include <map>

#include "registry/choose/family.hpp"
#include "registry/choose/public_builds.hpp"
#include "registry/choose/select.hpp"
#include "registry/server/simple/offer.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

using Builds = std::vector<CandidatePtr>;
/// By ABI.
using Pythons = std::map<std::string, PythonAbi>;

constexpr std::uint32_t newest_minor = 20;

void add_pythons_of(const Tag& tag, Pythons& pythons) {
  for (const auto& abi : tag.abis) {
    std::string_view rest = abi;
    if (!consume(rest, "cp") && !consume(rest, "pypy")) {
      continue;
    }
    const std::string digits(take_while(rest, is_digit));
    const auto version =
        digits.size() < 2 ? std::nullopt
                          : NumericVersion::try_parse(digits.substr(0, 1) + "." + digits.substr(1));
    if (version) {
      pythons.emplace(abi, PythonAbi{*version, abi});
    }
  }
}

const Pythons& usual_pythons() {
  static const Pythons all = [] {
    Tag tag{.abis = {"cp27m", "cp27mu"}};
    for (std::uint32_t minor = 4; minor <= newest_minor; ++minor) {
      tag.abis.push_back(fmt::format("cp3{}{}", minor, minor < 8 ? "m" : ""));
      if (minor >= 13) {
        tag.abis.push_back(fmt::format("cp3{}t", minor));
      }
    }
    Pythons pythons;
    add_pythons_of(tag, pythons);
    return pythons;
  }();
  return all;
}

/// With no `python`, any will do.
std::vector<Host> running(std::vector<Host> hosts, const PythonAbi* python) {
  for (Host& host : hosts) {
    if (python != nullptr) {
      host.python = python->version;
      host.python_abi = python->abi;
    } else {
      host.unknown.emplace("python");
    }
  }
  return hosts;
}

/// pip does not say whether it wants a project for itself or as a dependency, so the more lenient
/// of the two is assumed.
Query query_for(const std::string& project, const Builds& builds) {
  return {.name = project,
          .strict = is_held_strictly(project, false,
                                     std::ranges::any_of(builds, &Candidate::is_curated))};
}

/// The extras under which the builds bring their own libraries.
std::set<std::string> extras_of(const Builds& builds) {
  std::set<std::string> extras;
  for (const CandidatePtr& each : builds) {
    for (const LibraryNeed& need : each->build.libraries) {
      extras.insert(need.extra);
    }
  }
  extras.erase("");
  return extras;
}

std::string gravest(const Judged& judged) {
  return judged.reason.empty() ? judged.judgement.findings.at(0).message : judged.reason;
}

/// What one Python gets of one version.
struct Pick {
  CandidatePtr build;
  /// Why only a pin should take it.
  std::optional<std::string> yanked;
  bool operator==(const Pick&) const = default;
};

/// tfget's choice of each version of one project, for each Python.
class VersionSelection {
 public:
  VersionSelection(const std::string& project, const Profile& profile, const BuildsOf& builds_of)
      : m_profile(&profile), m_policy{profile.device} {
    m_policy.prereleases = true;  // pip has its own rule for these.
    for (const auto& name : names_to_search(project, profile.device)) {
      for (const CandidatePtr& listed : builds_of(name)) {
        if (!listed->is_sdist) {
          enter(*listed, builds_of);
        }
      }
    }
    m_query = query_for(project, m_builds);
    m_device = choose(m_builds, m_query, nullptr).device;
    for (const auto& [abi, python] : m_pythons) {
      run(python);
    }
  }

  const Pythons& pythons() const { return m_pythons; }
  /// By version, and then by ABI.
  const std::map<Version, std::map<std::string, Pick>>& picks() const { return m_picks; }
  const Builds& builds() const { return m_builds; }
  std::string why_not(const CandidatePtr& build) const {
    return lookup(m_reasons, build).value_or("pip cannot install it");
  }

 private:
  void enter(const Candidate& listed, const BuildsOf& builds_of) {
    Candidate copy = listed;
    copy.build = with_dependencies(listed.build, builds_of);
    m_versions[listed.build.version].push_back(m_builds.emplace_back(shared(std::move(copy))));
    add_pythons_of(listed.build.tag, m_pythons);
  }

  Selection choose(const Builds& builds, const Query& query, const PythonAbi* python) const {
    return select(builds, query, m_policy, running(m_profile->hosts, python), {});
  }

  void remember_reasons(const Selection& selection, const PythonAbi& python) {
    for (const Judged& judged : selection.refused) {
      if (python_distance(judged.candidate->build.tag, python)) {
        m_reasons.emplace(judged.candidate, gravest(judged));
      }
    }
    for (std::size_t i = 1; i < selection.ranked.size(); ++i) {
      m_reasons[selection.ranked[i].candidate] =
          why_outranked(selection.ranked[i], selection.ranked.front());
    }
  }

  /// For a version of which nothing will do as it is: a build that an extra completes, or else one
  /// that would do but for its yank.
  std::optional<Pick> last_resort(const Builds& builds, const PythonAbi& python) const {
    Query query = m_query;
    query.extras = extras_of(builds);
    if (const auto ranked = choose(query.extras.empty() ? Builds() : builds, query, &python).ranked;
        !ranked.empty()) {
      return Pick{ranked.front().candidate,
                  fmt::format("on this machine it needs the libraries that {}[{}] brings",
                              query.name, join(extras_of({ranked.front().candidate}), ","))};
    }
    Builds restored;
    for (const CandidatePtr& build : builds) {
      if (build->file.yanked) {
        Candidate copy = revision_of(build);
        copy.file.yanked.reset();
        restored.push_back(shared(std::move(copy)));
      }
    }
    const auto ranked = choose(restored, m_query, &python).ranked;
    if (ranked.empty()) {
      return std::nullopt;
    }
    const CandidatePtr& build = ranked.front().candidate->as_listed;
    return Pick{build, build->file.yanked};
  }

  /// pip takes the newest version that is not yanked, so any that tfget would pass over is marked.
  void run(const PythonAbi& python) {
    std::optional<Version> works;
    for (const auto& [version, builds] : m_versions) {
      if (std::ranges::none_of(builds, [&](const CandidatePtr& each) {
            return python_distance(each->build.tag, python).has_value();
          })) {
        continue;
      }
      const Selection selection = choose(builds, m_query, &python);
      remember_reasons(selection, python);
      if (selection.ranked.empty()) {
        if (auto pick = last_resort(builds, python)) {
          m_picks[version][python.abi] = std::move(*pick);
        }
        continue;
      }
      const Judged& winner = selection.ranked.front();
      Pick& pick = m_picks[version][python.abi] = {winner.candidate};
      if (selection.device != m_device) {
        pick.yanked = "it would leave this machine's GPU idle";
      } else if (winner.judgement.verdict() == Verdict::degraded && works) {
        pick.yanked = "on this machine it runs only with a cost: " + gravest(winner);
      } else if (winner.judgement.verdict() == Verdict::works && !version.is_prerelease()) {
        works = version;
      }
    }
  }

  const Profile* m_profile;
  Query m_query;
  Policy m_policy;
  Device m_device = Device::cpu;
  Builds m_builds;
  std::map<Version, Builds> m_versions;
  Pythons m_pythons = usual_pythons();
  std::map<Version, std::map<std::string, Pick>> m_picks;
  std::map<CandidatePtr, std::string> m_reasons;
};

/// pip's order of tags, apart from their platforms: lower is preferred.
std::optional<std::pair<bool, int>> priority_of(const Tag& tag, const PythonAbi& python) {
  const auto distance = python_distance(tag, python);
  return distance ? std::optional(std::pair(tag.is_pure(), *distance)) : std::nullopt;
}

/// Whether pip might take `pick` on a Python for which another was chosen.
bool intrudes(const Pick& pick, const std::map<std::string, Pick>& picks, const Pythons& pythons) {
  return std::ranges::any_of(picks, [&](const auto& entry) {
    const PythonAbi& python = pythons.at(entry.first);
    const auto own = priority_of(pick.build->build.tag, python);
    return entry.second != pick && own && own <= priority_of(entry.second.build->build.tag, python);
  });
}

/// A tag that only this Python takes.
Tag narrowed(Tag tag, const PythonAbi& python) {
  tag.pythons = {fmt::format("{}{}{}", python.abi.starts_with("pypy") ? "pp" : "cp",
                             python.version[0], python.version[1])};
  tag.abis = {tag.is_pure() ? "none" : python.abi};
  return tag;
}

/// Whether asking for `build` by its own name and version gets it.
bool is_picked(const Candidate& build, const std::string& abi, const VersionSelection& contest) {
  const auto picks = contest.picks().find(build.build.version);
  return picks != contest.picks().end() && picks->second.contains(abi) &&
         picks->second.at(abi).build->file.sha256 == build.file.sha256;
}

}  // namespace

Offer host_offer(const std::string& project, const Profile& profile, const BuildsOf& builds_of) {
  const VersionSelection contest(project, profile, builds_of);
  std::map<std::string, VersionSelection> siblings;
  std::set<std::string> names;
  std::set<CandidatePtr> listed;
  std::set<CandidatePtr> unreachable;
  Offer offer;
  for (const auto& [version, picks] : contest.picks()) {
    for (const auto& [abi, pick] : picks) {
      WheelName name = wheel_name_of(*pick.build);
      if (name.name != project &&
          !is_picked(
              *pick.build, abi,
              siblings.try_emplace(name.name, name.name, profile, builds_of).first->second)) {
        unreachable.insert(pick.build);
        continue;
      }
      name.name = project;
      if (intrudes(pick, picks, contest.pythons())) {
        name.tag = narrowed(name.tag, contest.pythons().at(abi));
      }
      if (names.insert(name.str()).second) {
        offer.files.push_back({pick.build, name.str(), pick.yanked});
        listed.insert(pick.build);
      }
    }
  }
  for (auto build = contest.builds().rbegin(); build != contest.builds().rend(); ++build) {
    if (!listed.contains(*build)) {
      offer.left_out.push_back(left_out_line(
          **build, unreachable.contains(*build) ? "pip can get it only under its own project name, "
                                                  "from an index URL for another --device"
                                                : contest.why_not(*build)));
    }
  }
  // pip would compile a newer release sooner than take a wheel of an older one, as tfget would not.
  const auto compiled = compiled_versions(builds_of(project));
  const bool has_wheel = includes(offer.files, std::optional<std::string>(), &Offered::yanked);
  for (Offered& sdist :
       is_never_built(project) ? std::vector<Offered>() : sdists_of(project, builds_of)) {
    const Version& version = sdist.build->build.version;
    if (!sdist.yanked && has_wheel && compiled.contains(version) &&
        !contest.picks().contains(version)) {
      sdist.yanked = "none of its wheels suits this machine, so it would have to be compiled";
    }
    offer.files.push_back(std::move(sdist));
  }
  return offer;
}

bool is_hopeless(const std::string& project, const IndexFile& file, const Profile& profile) {
  const auto wheel = WheelName::try_parse(file.filename);
  Foresight known;
  if (wheel && file.reading) {
    known = {*file.reading, Knowledge::read};
    known.build.tag = wheel->tag;
  } else if (wheel && family_of(project) != nullptr && contains(file.filename, "manylinux")) {
    known = foresee_public(
        *wheel);  // Home-made builds for Windows have the same names as the public ones.
  }
  if (known.knowledge < Knowledge::series) {
    // A framework's source archive is a placeholder, or takes hours to build.
    return !wheel && family_of(project) != nullptr;
  }
  const Builds builds{shared(Candidate{.build = known.build, .knowledge = known.knowledge})};
  Query query = query_for(project, builds);
  query.extras = extras_of(builds);
  query.dependencies_may_supply = query.has_company = known.knowledge == Knowledge::read;
  const Selection selection =
      select(builds, query, {profile.device}, running(profile.hosts, nullptr), {});
  if (selection.ranked.empty()) {
    return true;
  }
  // Whoever asks for an extension on a machine with a GPU means to use that.
  const Judgement on_gpu =
      file.reading && profile.device != Device::cpu && !is_runtime_package(project)
          ? judge_all(known.build, running(profile.hosts, nullptr), Device::gpu,
                      {lenient_causes.begin(), lenient_causes.end()})
          : Judgement();
  return on_gpu.verdict() == Verdict::fails;
}

bool share_a_python(const Tag& one, const Tag& other) {
  return std::ranges::any_of(usual_pythons(), [&](const auto& entry) {
    return python_distance(one, entry.second) && python_distance(other, entry.second);
  });
}

}  // namespace tfget::inline server
