#include "client/sources/same_project.hpp"

#include <algorithm>
#include <map>

#include "embedded/local_labels_json.hpp"
#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline sources {
namespace {

template <class Value>
bool have_any_in_common(const std::set<Value>& left, const std::set<Value>& right) {
  return std::ranges::any_of(left, [&](const Value& value) { return right.contains(value); });
}

/// The same name is not enough: anyone can upload a file called so.
bool share_a_file(const ProjectListing& left, const ProjectListing& right) {
  std::map<std::string_view, const IndexFile*> by_name;
  for (const CandidatePtr& candidate : left.files) {
    by_name.emplace(candidate->file.filename, &candidate->file);
  }
  return std::ranges::any_of(right.files, [&](const CandidatePtr& candidate) {
    const IndexFile& file = candidate->file;
    const auto twin = by_name.find(file.filename);
    if (twin == by_name.end()) {
      return false;
    }
    const auto sha256 = right.source->sha256_of(file);
    return (sha256 && sha256 == left.source->sha256_of(*twin->second)) ||
           file.url.str() == twin->second->url.str() ||
           have_any_in_common(file.hashes, twin->second->hashes);
  });
}

/// An index's operator speaks for `tracks`. Anyone may write alternate locations, so both must.
bool are_linked(const ProjectListing& left, const ProjectListing& right) {
  const auto with_page = [](std::set<std::string> urls, const ProjectListing& listing) {
    urls.insert(listing.page);
    return urls;
  };
  return have_any_in_common(with_page(left.tracks, left), with_page(right.tracks, right)) ||
         with_page(left.alternate_locations, left) == with_page(right.alternate_locations, right);
}

/// It goes by the project, which its vendor owns on the public index, and not by the host. So it
/// holds through a proxy, and not for a name that a vendor's index has and a stranger could claim.
bool has_vendors_label(const std::string& name, const Version& version) {
  static const Json vendors = Json::parse(embedded::local_labels_json, "local_labels.json");
  if (version.local.empty()) {
    return false;
  }
  std::string_view label = version.local.front();
  const std::string kind(take_while(label, is_alpha));
  return std::ranges::any_of(vendors.view().items(), [&](const JsonView& vendor) {
    return includes(vendor["projects"].strings(), name) &&
           includes(vendor["labels"].strings(), kind);
  });
}

bool labels_a_version_of(const std::string& name, const ProjectListing& vendor,
                         const ProjectListing& other) {
  std::set<Version> versions;
  for (const CandidatePtr& candidate : other.files) {
    versions.insert(candidate->build.version.without_local());
  }
  return std::ranges::any_of(vendor.files, [&](const CandidatePtr& candidate) {
    const Version& version = candidate->build.version;
    return versions.contains(version.without_local()) && has_vendors_label(name, version);
  });
}

}  // namespace

bool are_one_project(const std::string& name, const ProjectListing& left,
                     const ProjectListing& right) {
  return are_linked(left, right) || share_a_file(left, right) ||
         labels_a_version_of(name, left, right) || labels_a_version_of(name, right, left);
}

}  // namespace tfget::inline sources
