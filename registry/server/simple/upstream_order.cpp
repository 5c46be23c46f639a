#include "registry/server/simple/upstream_order.hpp"

#include <algorithm>

#include "registry/choose/flavour.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

/// The release of which a file is a flavour; nothing if it is not one.
std::optional<Version> flavoured_release(const IndexFile& file, const std::string& project) {
  const auto version = version_in(file.filename, project);
  return version && Flavour::of(*version) ? std::optional(version->without_local()) : std::nullopt;
}

bool are_one_upstream_project(const std::string& project, const std::vector<UpstreamFile>& taken,
                              const std::vector<IndexFile>& files, bool by_flavour) {
  std::map<std::string, std::optional<Digest>> digests;
  std::map<Version, bool> releases;
  for (const UpstreamFile& each : taken) {
    digests[each.file.filename] = each.file.sha256;
    if (const auto version = version_in(each.file.filename, project)) {
      releases[version->without_local()] |= Flavour::of(*version).has_value();
    }
  }
  return std::ranges::any_of(files, [&](const IndexFile& file) {
    const auto version = version_in(file.filename, project);
    const auto is_flavoured = version ? lookup(releases, version->without_local()) : std::nullopt;
    const auto digest = lookup(digests, file.filename);
    return (by_flavour && is_flavoured && (*is_flavoured || flavoured_release(file, project))) ||
           (digest && *digest && *digest == file.sha256);
  });
}

}  // namespace

bool names_flavour(const Url& upstream) {
  const Strings parts = words(percent_decode(upstream.path), "/+");
  std::string_view last = parts.empty() ? std::string_view() : parts.back();
  consume_end(last, ".html");
  return !last.empty() && Flavour::try_parse(last).has_value();
}

std::vector<UpstreamFile> merge_upstreams(const std::string& project,
                                          const std::vector<UpstreamPlace>& places) {
  const bool is_flavoured = project == flavoured_framework() || is_of_flavoured_family(project);
  std::vector<UpstreamFile> taken;
  std::set<std::string> names;
  std::optional<std::size_t> owner;
  for (std::size_t place = 0; place < places.size(); ++place) {
    // A name that an earlier upstream owns may be private, and is not shown to a later index.
    if (owner && !is_flavoured && !places[place].is_partial()) {
      continue;
    }
    std::vector<IndexFile> files =
        owner && !is_flavoured
            ? unless_error([&] { return places[place].list(); }).value_or(std::vector<IndexFile>())
            : places[place].list();
    const bool is_partial = places[place].is_partial() ||
                            (is_flavoured && std::ranges::any_of(files, [&](const IndexFile& file) {
                               return flavoured_release(file, project).has_value();
                             }));
    // Anyone could give a public project the name and the version of a private flavour.
    if (files.empty() || (owner && !is_partial) ||
        (!taken.empty() &&
         !are_one_upstream_project(project, taken, files, is_flavoured || is_partial))) {
      continue;
    }
    owner = is_partial ? owner : place;
    for (IndexFile& file : files) {
      if (names.insert(file.filename).second) {
        taken.push_back({std::move(file), place});
      }
    }
  }
  for (UpstreamFile& each : taken) {
    each.is_added_flavour =
        owner && each.upstream != *owner && flavoured_release(each.file, project);
  }
  return taken;
}

}  // namespace tfget::inline server
