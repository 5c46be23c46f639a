#include "registry/choose/report.hpp"

#include <algorithm>
#include <map>

#include "registry/choose/flavour.hpp"
#include "schema/base/ranges.hpp"
#include "schema/trust/policy.hpp"

namespace tfget::inline choose {

std::string first_few_of(const Strings& items, std::string_view separator) {
  constexpr std::size_t room = 120;
  Strings shown;
  std::size_t length = 0;
  for (const std::string& item : items) {
    length += item.size() + separator.size();
    if (length > room && !shown.empty()) {
      return fmt::format("{} and {} more", join(shown, separator), items.size() - shown.size());
    }
    shown.push_back(item);
  }
  return join(shown, separator);
}

std::string targets_text(const std::set<GpuTarget>& targets) {
  return join(mapped(targets, &GpuTarget::str), " ");
}

std::string use_text(LibraryUse use) {
  static const std::map<LibraryUse, std::string> texts = {
      {LibraryUse::unstated, "required"},
      {LibraryUse::linked, "linked"},
      {LibraryUse::opened, "opened at run time"},
      {LibraryUse::optional, "optional"},
      {LibraryUse::dependency, "from a dependency"}};
  return texts.at(use);
}

std::string needs_line(const Build& build) {
  Strings parts;
  if (!build.isa.empty()) {
    parts.push_back(isa_labels(build.isa));
  }
  if (build.glibc) {
    parts.push_back("glibc " + build.glibc->str());
  }
  if (build.cuda) {
    parts.push_back("CUDA " + build.cuda->str() +
                    (build.cudnn ? ", cuDNN " + build.cudnn->str() : ""));
  }
  if (std::string toolkit = other_toolkit_of(build); !toolkit.empty()) {
    parts.push_back(toolkit + ", which tfget does not judge");
  }
  if (!build.sass.empty()) {
    parts.push_back("GPUs " + targets_text(build.sass));
  }
  if (!build.ptx.empty()) {
    parts.push_back("PTX " + targets_text(build.ptx));
  }
  if (build.kind == ArtifactKind::sdist) {
    return "a source archive, which is built where it is installed";
  }
  return parts.empty() ? "no special needs" : join(parts, "; ");
}

std::string_view grounds_of(const Candidate& candidate) {
  if (candidate.knowledge == Knowledge::series && candidate.build.kind == ArtifactKind::library) {
    return ", by a wheel of the same minor version in the catalogue of public builds";
  }
  static constexpr std::array<std::string_view, 6> grounds{
      "",
      ", by its label",
      ", by another patch release in the catalogue of public builds",
      ", by the catalogue of public builds",
      ", by another wheel of its release",
      ""};
  return grounds.at(static_cast<std::size_t>(candidate.knowledge));
}

std::string known_needs_line(const Candidate& candidate) {
  if (candidate.knowledge == Knowledge::read) {
    return needs_line(candidate.build);
  }
  return candidate.knowledge == Knowledge::name
             ? "not inspected yet"
             : fmt::format("{}{}; not inspected yet", needs_line(candidate.build),
                           grounds_of(candidate));
}

std::string trust_text(const std::string& trust, const std::string& publisher) {
  if (trust == "signed") {
    return publisher == registry_publisher ? "signed by the registry, not by a publisher"
                                           : "signed by " + publisher;
  }
  if (trust == "built") {
    return "built here from source, not signed";
  }
  return trust == "hash-checked" ? "hash-checked, not signed" : trust;
}

Json candidate_json(const Candidate& candidate) {
  const IndexFile& file = candidate.file;
  Json json = candidate.build.to_json();
  json.set("sha256", file.sha256 ? Json(file.sha256->hex()) : Json())
      .set("filename", Json::or_null(file.filename))
      .set("size", file.size);
  json.set("source", candidate.origin == Origin::registry
                         ? std::string_view(candidate.registry_name)
                         : to_string(candidate.origin))
      .set("trust", Json::or_null(candidate.trust()));
  json.set("publisher", candidate.listed ? Json(candidate.listed->listing.publisher) : Json())
      .set("yanked", file.yanked);
  json.set("published", file.uploaded ? Json(format_time(*file.uploaded)) : Json())
      .set("inspected", candidate.knowledge == Knowledge::read);
  if (candidate.listed && !candidate.listed->listing.origin.empty()) {
    json.set("origin", candidate.listed->listing.origin);
  }
  return json;
}

Json judged_json(const Judged& judged) {
  Json json = candidate_json(*judged.candidate);
  json.set("verdict", to_string(judged.judgement.verdict()))
      .set("findings", Json::array(judged.judgement.findings, std::mem_fn(&Finding::to_json)))
      .set("reason", Json::or_null(judged.reason))
      .set("runtime_libraries", judged.runtime);
  return json;
}

Json publication_json(const Statement& statement, std::string_view status, const Listing& listing) {
  return statement.build.to_json()
      .set("status", status)
      .set("sha256", statement.artifact.sha256.hex())
      .set("filename", statement.filename)
      .set("size", statement.artifact.size)
      .set("publisher", listing.publisher)
      .set("yanked", listing.yanked);
}

Json yank_json(const Statement& statement, const std::optional<std::string>& reason) {
  return Json::object({{"name", statement.build.name},
                       {"version", statement.build.version},
                       {"tag", statement.build.tag},
                       {"sha256", statement.artifact.sha256.hex()},
                       {"yanked", reason}});
}

std::vector<Judged> rejected_in(const Selection& selection) {
  std::vector<Judged> rejected = selection.refused;
  for (std::size_t i = 1; i < selection.ranked.size(); ++i) {
    const Judged& judged = selection.ranked[i];
    rejected.push_back(
        {judged.candidate, judged.judgement, why_outranked(judged, selection.ranked.front())});
  }
  std::ranges::stable_sort(rejected, std::greater(), [](const Judged& judged) -> const Version& {
    return judged.candidate->build.version;
  });
  return rejected;
}

}  // namespace tfget::inline choose
