#include "registry/server/simple/offer.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "registry/choose/report.hpp"
#include "registry/choose/select.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/requirement.hpp"

namespace tfget::inline server {
namespace {

Strings outside_libraries(const Build& build) {
  Strings names;
  for (const LibraryNeed& need : build.libraries) {
    if (need.from_host() && !need.system && !build.provides.contains(need.name)) {
      names.push_back(need.name);
    }
  }
  return names;
}

/// Whether there are builds that meet `requirement`, and all hold `library`.
bool surely_brings(const Requirement& requirement, const std::string& library,
                   const BuildsOf& builds_of) {
  std::vector<CandidatePtr> builds = builds_of(requirement.name);
  std::erase_if(builds, [&](const CandidatePtr& each) {
    return each->file.yanked || each->is_sdist ||
           !requirement.specifiers.contains(each->build.version);
  });
  return !builds.empty() && std::ranges::all_of(builds, [&](const CandidatePtr& each) {
    return each->build.provides.contains(library);
  });
}

/// What keeps it from the oldest machine that one platform tag lets in.
Strings needs_beyond(const Build& build, const Platform& platform) {
  Strings needs;
  IsaSet isa = build.isa;
  if (platform.arch != "x86") {
    for (const char* baseline : {"cmov", "fxsr", "mmx", "sse", "sse2"}) {
      isa.erase(baseline);
    }
  }
  if (platform.arch == "aarch64") {
    isa.erase("asimd");
    isa.erase("neon");
  }
  if (!isa.empty()) {
    needs.push_back(isa_labels(isa));
  }
  // Only x86 code is read, so elsewhere the baseline has to be taken on trust.
  if (build.unknown.contains("isa") && platform.arch.starts_with("x86") && platform.os != "macos") {
    needs.emplace_back("instruction sets that could not be determined");
  }
  if (platform.libc == "glibc" && platform.libc_version && build.glibc &&
      build.glibc->major_minor() > *platform.libc_version) {
    needs.push_back(fmt::format("glibc {}, though its tag promises to run on {}",
                                build.glibc->str(), platform.libc_version->str()));
  }
  return needs;
}

/// A build that /simple/ may list.
struct Claim {
  CandidatePtr wheel;
  /// When a dependency made it safe, if that was after it was published.
  std::optional<Time> late;

  std::int64_t turn() const { return wheel->listed.value().listing.turn; }
};

/// The builds as they were at `time`. Later yanks are left out, as a pin by hash overrides them.
BuildsOf as_of(const BuildsOf& builds_of, std::optional<Time> time) {
  return [&builds_of, time](const std::string& project) {
    std::vector<CandidatePtr> builds;
    for (const CandidatePtr& each : builds_of(project)) {
      if (each->file.uploaded <= time) {
        builds.push_back(each->file.yanked
                             ? std::make_shared<Candidate>(Candidate{.build = each->build})
                             : each);
      }
    }
    return builds;
  };
}

/// Nothing for a build that has never been safe. One that has stays so whatever is published later.
std::optional<Claim> claim_of(const CandidatePtr& wheel, const BuildsOf& builds_of) {
  const auto was_safe = [&](std::optional<Time> time) {
    return why_unsafe(wheel->build, as_of(builds_of, time)).empty();
  };
  // A copy of an index's file, in a mirror or by an import, is listed as that index lists it.
  if (wheel->is_of_index() || wheel->listed.value().listing.is_from_index ||
      was_safe(wheel->file.uploaded)) {
    return Claim{wheel};
  }
  if (wheel->build.uses_cuda() || outside_libraries(wheel->build).empty()) {
    return std::nullopt;
  }
  std::set<Time> changes;
  for (const auto& text : wheel->build.requires_dist) {
    const auto requirement = Requirement::try_parse_published(text);
    for (const auto& each :
         requirement ? builds_of(requirement->name) : std::vector<CandidatePtr>()) {
      if (each->file.uploaded > wheel->file.uploaded) {
        changes.insert(*each->file.uploaded);
      }
    }
  }
  if (const auto first = std::ranges::find_if(changes, was_safe); first != changes.end()) {
    return Claim{wheel, *first};
  }
  return why_unsafe(wheel->build, builds_of).empty() ? std::optional(Claim{wheel, INT64_MAX})
                                                     : std::nullopt;
}

/// Among builds of one file name, the live one that came first. Builds with one turn go by which
/// runs on most machines, and then by which is fastest.
bool is_better(const Claim& one, const Claim& other) {
  if (one.wheel->file.yanked.has_value() != other.wheel->file.yanked.has_value()) {
    return !one.wheel->file.yanked;
  }
  if (one.turn() == other.turn()) {
    const auto demands = [](const Build& build) {
      return std::tuple(build.glibc, build.glibcxx, -isa_width(build.isa_usable));
    };
    return demands(one.wheel->build) < demands(other.wheel->build);
  }
  const bool is_first = one.turn() < other.turn();
  const Claim& first = is_first ? one : other;
  const Claim& second = is_first ? other : one;
  // Of two that are yanked, the later was listed last.
  const bool yields = first.wheel->file.yanked ||
                      first.late > (second.late ? second.late : second.wheel->file.uploaded);
  return is_first != yields;
}

}  // namespace

Build with_dependencies(const Build& build, const BuildsOf& builds_of) {
  Provides provides;
  for (const auto& library : outside_libraries(build)) {
    for (const auto& text : build.requires_dist) {
      const auto requirement = Requirement::try_parse_published(text);
      if (requirement && !contains(cut(text, ";").second, "extra") &&
          surely_brings(*requirement, library, builds_of)) {
        provides.libraries.insert(library);
      }
    }
  }
  Build supplied = with_supplied(build, provides, {});
  supplied.evidence.clear();
  return supplied;
}

WheelName wheel_name_of(const Candidate& wheel) {
  const Build& build = wheel.build;
  return {build.name, build.version,
          WheelName::try_parse(wheel.file.filename).value_or(WheelName()).build, build.tag};
}

std::string left_out_line(const Candidate& wheel, std::string_view why) {
  return fmt::format("{} {} ({}): {}", wheel.build.title(), wheel.build.tag.str(),
                     wheel.file.sha256.value().short_hex(), why);
}

std::string why_unsafe(const Build& build, const BuildsOf& builds_of) {
  Strings needs;
  for (const auto& tag : build.tag.platforms) {
    if (needs.empty()) {
      needs = needs_beyond(build, Platform::parse(tag));
    }
  }
  if (build.uses_cuda()) {
    needs.push_back(build.cuda ? "CUDA " + build.cuda->str() : "CUDA");
  } else if (const Strings libraries = outside_libraries(with_dependencies(build, builds_of));
             !libraries.empty()) {
    needs.push_back(first_few_of(libraries) + " from the machine");
  }
  return needs.empty() ? "" : "it needs " + join(needs, "; ");
}

Offer safe_offer(const std::string& project, const BuildsOf& builds_of) {
  Offer offer;
  const std::vector<CandidatePtr> builds = builds_of(project);
  std::map<std::pair<Version, std::string>, Claim> best;
  for (const CandidatePtr& wheel : std::views::reverse(builds)) {
    if (wheel->is_sdist) {
      continue;
    }
    if (!wheel->build.tag.needs_python()) {
      offer.left_out.push_back(left_out_line(*wheel, "it is a library, not a wheel"));
      continue;
    }
    const auto claim = claim_of(wheel, builds_of);
    if (!claim) {
      offer.left_out.push_back(left_out_line(*wheel, why_unsafe(wheel->build, builds_of)));
      continue;
    }
    const auto [place, is_new] =
        best.emplace(std::pair(wheel->build.version, wheel_name_of(*wheel).str()), *claim);
    if (!is_new) {
      const Claim loser =
          is_better(*claim, place->second) ? std::exchange(place->second, *claim) : *claim;
      offer.left_out.push_back(left_out_line(*loser.wheel, "another build has its file name"));
    }
  }
  for (const auto& [key, claim] : best) {
    offer.files.push_back(
        {claim.wheel, wheel_name_of(*claim.wheel).str(), claim.wheel->file.yanked});
  }
  extend(offer.files, sdists_of(project, builds_of));
  return offer;
}

std::vector<Offered> sdists_of(const std::string& project, const BuildsOf& builds_of) {
  std::map<std::pair<Version, std::string>, CandidatePtr> newest;
  for (const CandidatePtr& each : builds_of(project)) {
    if (each->is_sdist) {
      CandidatePtr& place = newest[{each->build.version, each->file.filename}];
      place = !place || place->file.yanked ? each : place;
    }
  }
  return mapped(newest, [](const auto& entry) {
    return Offered{entry.second, entry.second->file.filename, entry.second->file.yanked};
  });
}

bool displaces(const Offered& own, const std::string& filename, const std::string& project,
               bool for_host) {
  const auto mine = WheelName::try_parse(own.filename);
  const auto other = WheelName::try_parse(filename);
  if (mine.has_value() != other.has_value() ||
      version_in(filename, project) != version_in(own.filename, project)) {
    return false;
  }
  return !mine || !other || (other->build == mine->build && other->tag == mine->tag) ||
         (for_host && !own.yanked && share_a_python(other->tag, mine->tag));
}

}  // namespace tfget::inline server
