#include "registry/choose/ranking.hpp"

#include <algorithm>

namespace tfget::inline choose {
namespace {

bool suits_framework(const Build& build, const Query& query) {
  const auto need = query.framework ? FlavourNeed::of(build) : std::nullopt;
  return !need || !need->flavour.series || need->is_met_by(query.framework->build);
}

SortKey sort_key(const Judged& judged, const Query& query, const Host& host, Device device) {
  const Candidate& candidate = *judged.candidate;
  const Build& build = candidate.build;
  const auto flavour = candidate.flavour();
  const bool is_for_cpu = flavour && flavour->is_cpu();
  SortKey key{
      .works = judged.judgement.verdict() == Verdict::works,
      .is_for_device = device == Device::cpu || !is_for_cpu,
      .suits_framework = suits_framework(build, query),
      .is_installed_version = query.installed_version == build.version,
      .version = flavour ? build.version.without_local() : build.version,
      .is_preferred = candidate.file.sha256 && query.preferred.contains(*candidate.file.sha256),
      .is_wheel = !candidate.is_sdist,
      .is_curated = candidate.is_curated(),
      .has_chosen_flavour = has_chosen_flavour(build, query),
      .spares_cuda = device == Device::cpu && !build.uses_cuda(),
      .is_cpu_flavour = device == Device::cpu && is_for_cpu,
      .is_from_configured_source = !candidate.is_from_vendor,
      .variant =
          candidate.variant ? std::optional(rank_of(*candidate.variant, host)) : std::nullopt,
      .series = flavour ? flavour->series : std::nullopt,
      .labelled_version = build.version,
      .uploaded = candidate.file.uploaded};
  if (candidate.is_of_index()) {
    key.cuda = flavour ? flavour->cuda : std::nullopt;
    key.has_wanted_name = build.name == query.name;
    key.python_closeness =
        host.python ? -python_distance(build.tag, {*host.python, host.python_abi}).value_or(0) : 0;
    key.is_native = !build.tag.is_pure();
    for (const auto& tag : build.tag.platforms) {
      key.libc = std::max(key.libc, Platform::parse(tag).libc_version);
    }
    key.build_number = NumericVersion::leading(candidate.build_tag);
    key.build_tag = candidate.build_tag;
  } else if (candidate.origin == Origin::registry) {
    key.runtime_saved = UINT64_MAX - judged.runtime_bytes;
    key.isa_width = isa_width(build.isa);
    key.cuda = build.cuda;
    key.usable_isa_width = isa_width(build.isa_usable);
  }
  return key;
}

/// Of two builds of one release. Empty if it lost for something else.
std::string why_flavour_lost(const SortKey& lost, const SortKey& won) {
  if (lost.has_chosen_flavour != won.has_chosen_flavour) {
    return fmt::format("is not of {}'s flavour", flavoured_framework());
  }
  if (lost.spares_cuda != won.spares_cuda) {
    return {};
  }
  if (lost.is_cpu_flavour != won.is_cpu_flavour) {
    return "the chosen flavour is made for the CPU";
  }
  if (lost.is_from_configured_source != won.is_from_configured_source) {
    return "a build from your configured sources comes first";
  }
  if (lost.variant != won.variant) {
    return "its publisher ranks the chosen variant higher";
  }
  return lost.series != won.series ? "is for an older " + flavoured_framework() : "";
}

}  // namespace

bool has_chosen_flavour(const Build& build, const Query& query) {
  const auto own = query.flavour ? Flavour::of(build.version) : std::nullopt;
  return own && query.flavour && own->label == query.flavour->label;
}

void rank(Selection& selection, const Query& query, const Host& host,
          const std::vector<const Candidate*>& misses, const std::set<Version>& compiled) {
  bool read_one_degraded = false;
  for (const auto* group : {&selection.ranked, &selection.refused}) {
    for (const Judged& judged : *group) {
      read_one_degraded = read_one_degraded || (judged.candidate->knowledge == Knowledge::read &&
                                                judged.judgement.verdict() == Verdict::degraded);
    }
  }
  for (Judged& judged : selection.ranked) {
    SortKey key = sort_key(judged, query, host, selection.device);
    const bool unread = judged.candidate->knowledge < Knowledge::series;
    const auto same_series = [&](const Candidate* miss) {
      return miss->build.version.part(0) == key.version.part(0) &&
             miss->build.version.part(1) == key.version.part(1);
    };
    key.needs_no_compiling = key.is_wheel || !compiled.contains(key.labelled_version);
    key.works = key.works && !(unread && read_one_degraded);
    key.is_likely = !unread || std::ranges::count_if(misses, same_series) < 2;
    judged.key = std::make_shared<const SortKey>(std::move(key));
  }
  // A source lists its builds oldest first, so a tie goes to the later place.
  std::ranges::reverse(selection.ranked);
  std::ranges::stable_sort(selection.ranked, std::greater(),
                           [](const Judged& judged) -> const SortKey& { return *judged.key; });
}

Standing standing_of(const Selection& selection) {
  const bool fits = !selection.ranked.empty();
  const auto own = std::ranges::find_if(selection.refused, [](const Judged& judged) {
    return !judged.is_foreign() && !judged.candidate->is_sdist;
  });
  if (!fits && own == selection.refused.end()) {
    return {};
  }
  const Judged& best = fits ? selection.ranked.front() : *own;
  const Candidate& candidate = *best.candidate;
  return {.fits = fits,
          .suits_device = !fits || selection.device == Device::gpu,
          .key = {.needs_no_compiling = !candidate.is_sdist,
                  .works = best.judgement.verdict() == Verdict::works,
                  .is_likely = !candidate.build.version.is_prerelease(),
                  .version = candidate.build.version,
                  .isa_width = candidate.is_curated() ? isa_width(candidate.build.isa) : 0}};
}

std::string why_outranked(const Judged& loser, const Judged& winner) {
  const SortKey& lost = *loser.key;
  const SortKey& won = *winner.key;
  if (lost.needs_no_compiling != won.needs_no_compiling ||
      (lost.version == won.version && !lost.is_wheel && won.is_wheel)) {
    return "it would have to be built from source";
  }
  if (loser.judgement.verdict() > winner.judgement.verdict()) {
    return "it would run, but with a drawback that the chosen build does not have";
  }
  if (lost.is_for_device != won.is_for_device) {
    return "it is made for the CPU, and the GPU is the wanted device";
  }
  if (lost.suits_framework != won.suits_framework) {
    return fmt::format("it was built for a different {} than the one that is installed",
                       flavoured_framework());
  }
  if (lost.version != won.version) {
    return lost.version < won.version
               ? fmt::format("it is older than {}", won.version.str())
               : fmt::format("version {} is already installed, or is more likely to run",
                             won.version.str());
  }
  if (std::string why = why_flavour_lost(lost, won); !why.empty()) {
    return "it would run, but " + why;
  }
  if (lost.is_curated && lost.runtime_saved != won.runtime_saved) {
    return "it would run, but needs a larger download of runtime libraries";
  }
  if (lost.isa_width != won.isa_width) {
    return fmt::format(
        "it would run, but uses narrower instructions ({}) than the chosen build ({})",
        isa_labels(loser.candidate->build.isa), isa_labels(winner.candidate->build.isa));
  }
  if (lost.spares_cuda != won.spares_cuda) {
    return "it would run, but is a CUDA build, and the CPU is the wanted device";
  }
  if (lost.cuda != won.cuda) {
    return "it would run, but is built for an older CUDA";
  }
  return lost.is_curated
             ? "it would run, but the chosen build can use more of the CPU or was published later"
             : "it would run, but the chosen file's name and tag fit more closely";
}

}  // namespace tfget::inline choose
