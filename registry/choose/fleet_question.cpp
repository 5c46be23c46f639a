#include "registry/choose/fleet_question.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"

namespace tfget::inline choose {
namespace {

std::string chosen_label(const HostChoice& choice) {
  return choice.chosen ? label_of(*choice.chosen->candidate) : "";
}

}  // namespace

bool WhatIf::leaves_out(const Digest& sha256) const {
  return std::ranges::any_of(
      without, [hex = sha256.hex()](const std::string& start) { return hex.starts_with(start); });
}

std::vector<Host> WhatIf::applied_to(std::vector<Host> hosts) const {
  for (Host& host : hosts) {
    if (driver && !host.gpus.empty()) {
      host = with_driver(std::move(host), *driver);
    }
  }
  return hosts;
}

std::vector<CandidatePtr> WhatIf::applied_to(std::vector<CandidatePtr> candidates,
                                             Query& query) const {
  for (CandidatePtr& candidate : candidates) {
    if (candidate->file.sha256 && leaves_out(*candidate->file.sha256)) {
      Candidate yanked = revision_of(candidate);
      yanked.file.yanked = "";
      query.excluded.add(yanked, "it would be yanked");
      candidate = shared(std::move(yanked));
    }
  }
  return candidates;
}

bool FleetRow::is_changed() const {
  return before && chosen_label(*before) != chosen_label(choice);
}

std::vector<std::vector<const FleetRow*>> by_outcome(const std::vector<FleetRow>& rows) {
  std::map<std::string, std::vector<const FleetRow*>> outcomes;
  for (const FleetRow& row : rows) {
    const auto& chosen = row.choice.chosen;
    outcomes[fmt::format("{}\n{}\n{}", row.choice.note(), chosen ? chosen_label(row.choice) : "",
                         row.is_changed() ? chosen_label(*row.before) + "." : "")]
        .push_back(&row);
  }
  auto groups = mapped(outcomes, [](const auto& outcome) { return outcome.second; });
  std::ranges::stable_sort(groups, std::greater(), [](const auto& group) {
    return std::pair(!group.front()->choice.chosen, group.size());
  });
  return groups;
}

std::vector<BuildUse> uses_of(const std::vector<Host>& hosts, const Strings& starts) {
  const WhatIf named{.without = starts};
  std::vector<BuildUse> uses;
  for (const Host& host : hosts) {
    for (const InstalledFile& file : host.installed) {
      if (named.leaves_out(file.sha256)) {
        uses.push_back({host.name, file});
      }
    }
  }
  return uses;
}

Query query_among(const Requirement& wanted, const std::vector<CandidatePtr>& matching) {
  Query query = query_for_request(wanted);
  if (!matching.empty() && !includes(matching, ArtifactKind::wheel,
                                     [](const CandidatePtr& each) { return each->build.kind; })) {
    query.kind = matching.front()->build.kind;
  }
  return query;
}

FleetChooser registry_chooser(const Requirement& wanted, Device device,
                              std::vector<CandidatePtr> matching, const WhatIf& what_if) {
  Query query = query_among(wanted, matching);
  matching = what_if.applied_to(std::move(matching), query);
  return {std::move(matching),
          std::move(query),
          {.device = device, .runtimes = true},
          Provisions::assumed()};
}

Json brief_json(const CandidatePtr& build) {
  if (!build) {
    return {};
  }
  return Json::object({{"name", build->build.name},
                       {"version", build->build.version},
                       {"filename", build->file.filename},
                       {"sha256", build->file.sha256 ? Json(build->file.sha256->hex()) : Json()}});
}

Json FleetRow::to_json() const {
  const auto chosen_json = [](const HostChoice& one) {
    return brief_json(one.chosen ? one.chosen->candidate : nullptr);
  };
  return Json::object(
      {{"name", host->name},
       {"chosen", chosen_json(choice)},
       {"verdict", to_string(choice.chosen ? choice.chosen->judgement.verdict() : Verdict::fails)},
       {"device", to_string(choice.device)},
       {"python", choice.python},
       {"note", choice.note()},
       {"changed", is_changed()},
       {"before", chosen_json(before ? *before : choice)}});
}

Json BuildUse::to_json() const {
  return Json::object({{"host", host},
                       {"sha256", file.sha256.hex()},
                       {"title", file.title},
                       {"environment", file.environment}});
}

WhatIf WhatIf::parse(const std::string& driver, const Strings& without) {
  return {driver.empty() ? std::nullopt : std::optional(NumericVersion::parse(driver)),
          mapped(without, parse_digest_prefix)};
}

void WhatIf::expect_among(const std::vector<CandidatePtr>& builds) const {
  for (const std::string& start : without) {
    if (std::ranges::none_of(builds, [&](const CandidatePtr& build) {
          return build->file.sha256 && build->file.sha256->hex().starts_with(start);
        })) {
      throw Error(ErrorKind::usage,
                  "none of the builds that were asked about has a digest that starts with " + start,
                  "`tfget search` shows the digests; name that build's project and version too");
    }
  }
}

}  // namespace tfget::inline choose
