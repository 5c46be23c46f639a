#pragma once

#include <algorithm>

#include "client/builder/wheel_builder.hpp"
#include "client/resolve/planner.hpp"
#include "client/resolve/resolution.hpp"
#include "schema/base/files.hpp"

namespace tfget {

/// An index in memory whose wheels have all been read, and a host with AVX but not AVX2. The
/// provider and the solver that work on them are the real ones.
struct Projects {
  Projects() {
    request.listing = [this](const std::string& name) { return listed[name]; };
  }

  Candidate& add(const std::string& name, const std::string& version, const Strings& needs = {}) {
    const std::string filename = fmt::format("{}-{}-{}", name, version, listed[name].size());
    const auto candidate = std::make_shared<Candidate>(
        Candidate{.build = {.name = name,
                            .version = Version::parse(version),
                            .tag = Tag::parse("cp311-cp311-linux_x86_64"),
                            .requires_dist = needs},
                  .knowledge = Knowledge::read,
                  .dependencies_known = true,
                  .file = {.filename = filename, .sha256 = Digest::of(filename)},
                  .is_small = true});
    listed[name].push_back(candidate);
    return *candidate;
  }

  void install(const Candidate& candidate) {
    const auto installed = std::make_shared<Candidate>(candidate);
    installed->origin = Origin::installed;
    add_installed(env, installed);
  }

  void ask(const Strings& texts) {
    request.requirements.clear();
    std::ranges::transform(texts, std::back_inserter(request.requirements), Requirement::parse);
  }

  Plan plan(const Strings& texts) {
    ask(texts);
    Facts facts;
    return Resolution(request, env, {&sources, &downloader, &facts}).plan(PlanDepth::preview);
  }

  std::map<std::string, std::vector<CandidatePtr>> listed;
  Request request;
  TargetEnv env{{{.os = "linux",
                  .arch = "x86_64",
                  .isa = with_implied({"avx"}),
                  .libc = Libc::parse("glibc 2.28"),
                  .python = NumericVersion(3, 11)}}};

  TempDir folder;
  Reporter reporter;
  Cache cache{folder.path()};
  TrustStore trust = TrustStore::forgetful();
  Fetcher fetcher{{}, reporter};
  Sources sources{{}, trust, fetcher, cache};
  WheelBuilder builder{{}, nullptr, reporter};
  Downloader downloader{cache, fetcher, sources, builder, reporter};
};

}  // namespace tfget
