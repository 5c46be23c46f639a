// What can be learned of a candidate for less than it costs to unpack or to build it.

#include <algorithm>

#include "client/fetch/acquire.hpp"
#include "registry/source/python_index.hpp"
#include "schema/archive/members.hpp"
#include "schema/base/files.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/system.hpp"
#include "schema/model/metadata.hpp"

namespace tfget {
namespace {

void take_dependencies(Candidate& candidate, Metadata metadata) {
  candidate.build.requires_dist = std::move(metadata.requires_dist);
  candidate.build.licence = std::move(metadata.licence);
  if (!metadata.requires_python.empty()) {
    candidate.build.requires_python = std::move(metadata.requires_python);
  }
  candidate.dependencies_known = true;
}

/// The one in its top directory; empty if there is none.
std::string pkg_info_of(const File& sdist) {
  Allowance allowance(sdist.size());
  MemberReader reader(sdist, allowance);
  std::string text;
  while (const auto member = reader.next()) {
    if (member->type == Member::Type::file && member->size <= limits::metadata_file &&
        cut(normal_member_path(member->name), "/").second == "PKG-INFO") {
      reader.content().drain([&](std::string_view piece) { text += piece; });
      break;
    }
  }
  return text;
}

/// PEP 643: from version 2.2, a field that is not marked dynamic is the same in any wheel.
bool fixes_dependencies(Headers headers) {
  return Dotted::leading(first_header(headers, "metadata-version")) >= Dotted(2, 2) &&
         std::ranges::none_of(headers["dynamic"], [](const std::string& field) {
           return lower(field) == "requires-dist";
         });
}

}  // namespace

std::optional<Build> Acquirer::cached_reading(const Candidate& wheel) const {
  auto reading = wheel.origin == Origin::index && !wheel.is_sdist && wheel.file.sha256
                     ? m_cache->reading(*wheel.file.sha256)
                     : std::nullopt;
  return reading && reading->name == wheel.build.name && reading->version == wheel.build.version
             ? std::move(reading)
             : std::nullopt;
}

void Acquirer::recall(Candidate& candidate) const {
  if (auto reading =
          candidate.knowledge != Knowledge::read ? cached_reading(candidate) : std::nullopt) {
    candidate.learn(std::move(*reading));
  }
}

void Acquirer::peek_dependencies(Candidate& candidate) {
  if (candidate.dependencies_known || candidate.is_sdist ||
      candidate.build.kind != ArtifactKind::wheel) {
    return;
  }
  if (auto reading = cached_reading(candidate)) {
    return take_dependencies(candidate, {.requires_python = std::move(reading->requires_python),
                                         .requires_dist = std::move(reading->requires_dist),
                                         .licence = std::move(reading->licence)});
  }
  const auto text = metadata_of(*m_fetcher, candidate.file);
  try {
    take_dependencies(candidate, Metadata::parse(text.value_or("")));
  } catch (const Error&) {
    return;  // There was none to be had; the wheel itself will say.
  }
}

/// A download whose digest is listed stays where a build will find it.
void Acquirer::read_static_metadata(Candidate& sdist) {
  const Digest key = key_of(sdist);
  const FileLock lock = m_cache->lock(key, *m_reporter);
  const Path path = download(sdist, key);
  try {
    const std::string text = pkg_info_of(File::open(path));
    if (Metadata metadata = Metadata::parse(text); fixes_dependencies(parse_headers(text)) &&
                                                   metadata.name == sdist.build.name &&
                                                   metadata.version == sdist.build.version) {
      take_dependencies(sdist, std::move(metadata));
    }
  } catch (const Error&) {
    throw_if_interrupted();  // Otherwise the build will tell what is wrong with it.
  }
  if (key != sdist.file.sha256) {
    discard(path);
  }
}

void Acquirer::learn_dependencies(Candidate& candidate, const Python* python) {
  peek_dependencies(candidate);
  if (!candidate.dependencies_known && candidate.is_sdist &&
      (python == nullptr || !is_built(candidate, *python))) {
    read_static_metadata(candidate);
  }
  if (!candidate.dependencies_known) {
    acquire_one(candidate, python);
  }
}

}  // namespace tfget
