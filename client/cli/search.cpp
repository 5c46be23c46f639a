#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/render.hpp"
#include "client/session/destinations.hpp"
#include "registry/choose/family.hpp"
#include "schema/compat/filter.hpp"

namespace tfget::inline cli {
namespace {

struct SearchOptions {
  std::string query;
  FilterText filter;
  HostOptions hosts;
  bool fitting = false;
};

/// The registries' projects whose names hold the query, or else the index's project of that name.
std::vector<CandidatePtr> find_builds(Sources& sources, const std::optional<Requirement>& query) {
  std::set<std::string> names;
  for (const auto& registry : sources.registries()) {
    for (const auto& name : registry->projects()) {
      if (!query || is_found_by(name, query->name)) {
        names.insert(name);
      }
    }
  }
  if (names.empty() && query) {
    names.insert(query->name);
  }
  std::vector<CandidatePtr> found;
  for (const auto& name : names) {
    std::ranges::copy_if(sources.candidates(name), std::back_inserter(found),
                         [&](const CandidatePtr& candidate) {
                           return (!candidate->is_sdist || candidate->listed) &&
                                  (!query || query->specifiers.contains(candidate->build.version));
                         });
  }
  std::ranges::stable_sort(found, [](const CandidatePtr& left, const CandidatePtr& right) {
    return std::tie(left->build.name, right->build.version) <
           std::tie(right->build.name, left->build.version);
  });
  return found;
}

Strings listing_row(const Judged& judged) {
  const Candidate& candidate = *judged.candidate;
  const Judgement& judgement = judged.judgement;
  std::string here(to_string(judgement.verdict()));
  if (judgement.verdict() != Verdict::works) {
    here += fmt::format(" ({})", to_string(judgement.findings.front().cause));
  } else if (candidate.knowledge != Knowledge::read || candidate.is_sdist) {
    here = "may work";
  }
  return {candidate.build.name,
          candidate.build.version.str(),
          candidate.build.tag_text(),
          candidate.file.sha256 ? candidate.file.sha256->short_hex() : "",
          here,
          (candidate.knowledge == Knowledge::name && !candidate.is_sdist
               ? "not inspected"
               : needs_line(candidate.build)) +
              (candidate.file.yanked ? "; yanked: " + *candidate.file.yanked : "")};
}

Report search(const Config& config, const SearchOptions& options) {
  const BuildFilter filter(options.filter);
  const auto query =
      options.query.empty() ? std::nullopt : std::optional(Requirement::parse(options.query));
  const Target target(config, {}, Target::Access::look);
  const auto envs = envs_for(target, false, options.hosts, Purpose::judge);
  Session session(target.config());
  std::vector<Judged> builds;
  for (const CandidatePtr& listed : find_builds(session.sources(), query)) {
    const CandidatePtr candidate = session.downloader().recalled(listed);
    if (filter.admits(candidate->build)) {
      builds.push_back({candidate, judge_on_best(candidate->build, envs, Device::automatic)});
    }
  }
  std::erase_if(builds, [&](const Judged& judged) {
    return options.fitting && judged.judgement.verdict() == Verdict::fails;
  });
  std::vector<Strings> rows{{"NAME", "VERSION", "TAG", "BUILD", "HERE", "NEEDS"}};
  std::ranges::transform(builds, std::back_inserter(rows), listing_row);
  const char* nothing = !query && session.sources().registries().empty()
                            ? "no registry is configured; name a project to search the Python index"
                            : "no build matches";
  return {Json::object().set("builds", Json::array(builds, judged_json)),
          builds.empty() ? Strings{nothing} : table(rows)};
}

}  // namespace

void add_search_command(Subcommand& top) {
  const auto options = std::make_shared<SearchOptions>();
  top.command("search", "List the available builds, and whether each would run on this machine",
              search, options)
      .value("QUERY", options->query, "",
             "A project's name or part of it, with optional versions, such as tensorflow==1.12; by "
             "default all in your registries")
      .value("--isa", options->filter.isa, "SETS",
             "Only builds that run on a CPU with these instruction sets, such as sse4.2,popcnt")
      .value("--cc", options->filter.cc, "CC",
             "Only builds with code for GPUs of this compute capability, such as 6.1")
      .value("--cuda", options->filter.cuda, "VERSION",
             "Only builds for this version of CUDA, such as 10 or 10.1")
      .value("--cudnn", options->filter.cudnn, "VERSION", "Only builds for this version of cuDNN")
      .value("--glibc", options->filter.glibc, "VERSION",
             "Only builds that run with this version of glibc")
      .value("--python", options->filter.python, "VERSION",
             "Only builds for this version of Python")
      .value("--os", options->filter.os, "OS",
             "Only builds for this operating system: linux, windows or macos")
      .flag("--fits", options->fitting,
            "Only builds that would run on this machine, or on the one given with --host")
      .with(options->hosts);
}

}  // namespace tfget::inline cli
