#include "registry/choose/candidate.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/choose/project_source.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline choose {

namespace {

/// A listing may give no digest.
std::string listed_key(const Candidate& candidate) {
  const IndexFile& file = candidate.id()->file;
  return file.sha256 ? file.sha256->hex() : file.url.str() + file.filename;
}

}  // namespace

void Candidate::learn(Build reading) {
  if (!is_sdist) {
    reading.tag = build.tag;
  }
  if (Flavour::of(build.version) && reading.version == build.version.without_local()) {
    reading.version = build.version;
  }
  if (reading.requires_python.empty()) {
    reading.requires_python = file.requires_python;
  }
  // An extension for one CUDA may hold no code for it.
  if (knowledge == Knowledge::label && !reading.uses_cuda()) {
    reading.cuda = build.cuda;
  }
  build = std::move(reading);
  knowledge = Knowledge::read;
  dependencies_known = true;
  lacks_version = false;
}

std::optional<Flavour> Candidate::flavour() const {
  auto labelled = Flavour::of(build.version);
  return labelled || !variant ? labelled : Flavour::try_parse(variant->label);
}

CandidatePtr shared(Candidate candidate) {
  return std::make_shared<const Candidate>(std::move(candidate));
}

Candidate revision_of(const CandidatePtr& candidate) {
  Candidate copy = *candidate;
  copy.as_listed = candidate->as_listed ? candidate->as_listed : candidate;
  return copy;
}

Candidate candidate_from(ListedBuild listed) {
  const Statement& statement = listed.statement();
  Candidate candidate{.origin = Origin::registry,
                      .build = statement.build,
                      .knowledge = Knowledge::read,
                      .dependencies_known = true,
                      .file = {.filename = statement.filename,

                               .sha256 = statement.artifact.sha256,
                               .size = statement.artifact.size,
                               .uploaded = listed.listing.published,
                               .yanked = listed.listing.yanked},

                      .defect = listed.distrust};
  if (statement.build.kind == ArtifactKind::sdist) {
    // It stands for the wheel that it will give, of which nothing is known until it is built.
    candidate.build = {statement.build.name, statement.build.version, statement.build.tag,
                       statement.build.requires_python};
    candidate.knowledge = Knowledge::name;
    candidate.dependencies_known = false;
    candidate.is_sdist = true;
  }
  candidate.listed = std::move(listed);
  return candidate;
}

CandidatePtr candidate_from(const RegistryReader& registry, ListedBuild listed) {
  const Url url = registry.url_of(listed.statement().artifact);
  Candidate candidate = candidate_from(std::move(listed));
  candidate.file.url = url;
  candidate.registry = &registry;
  candidate.registry_name = registry.address().name;
  return shared(std::move(candidate));
}

void Exclusions::add(const Candidate& candidate, const std::string& why) {
  m_reasons.emplace(listed_key(candidate), why);
}

std::string Exclusions::against(const Candidate& candidate) const {
  const auto found = m_reasons.empty() ? m_reasons.end() : m_reasons.find(listed_key(candidate));
  return found != m_reasons.end() ? found->second : candidate.defect;
}

std::string label_of(const Candidate& candidate) {
  if (const auto& source = candidate.source) {
    return fmt::format(
        "{} from {}{}", candidate.lacks_version ? candidate.build.name : candidate.build.title(),
        is_source_directory(candidate) ? candidate.file.url.shown() : source->str(true),
        source->is_editable ? ", editable" : "");
  }
  const std::string digest =
      candidate.file.sha256 ? fmt::format(" ({})", candidate.file.sha256->short_hex()) : "";
  return fmt::format(
      "{} {}{}{}", candidate.build.title(),
      candidate.is_sdist && !candidate.unpacked ? "source" : candidate.build.tag.str(),
      candidate.variant ? "-" + candidate.variant->label : "", digest);
}

bool is_fork_of(const Candidate& own, const std::vector<IndexFile>& others) {
  const auto is_source = [&](const IndexFile& file) {
    return file.sha256 && !file.filename.ends_with(".whl") &&
           version_in(file.filename, own.build.name) == own.build.version;
  };
  return own.is_sdist && own.listed && !own.file.yanked &&
         !includes(others, own.file.sha256, &IndexFile::sha256) &&
         std::ranges::any_of(others, is_source);
}

bool holds_family(const RegistryReader& registry, const std::string& name) {
  return registry.policy().denies(name) ||
         std::ranges::any_of(family_names(name),
                             [&](const std::string& member) { return registry.holds(member); });
}

}  // namespace tfget::inline choose
