#include "client/sources/vendors.hpp"

#include <map>

#include "embedded/vendors_json.hpp"
#include "registry/choose/flavour.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline sources {
namespace {

std::optional<JsonView> vendor_of(const std::string& name) {
  static const Json table = Json::parse(embedded::vendors_json, "vendors.json");
  for (const JsonView& vendor : table.view()["vendors"].items()) {
    if (includes(vendor["projects"].strings(), name)) {
      return vendor;
    }
  }
  return std::nullopt;
}

Url site_at(const std::string& address, const std::string& copies) {
  return copies.empty()
             ? Url::parse(address)
             : Url::parse(copies).as_folder().resolve(std::string(cut(address, "://").second));
}

}  // namespace

Vendors::Vendors(std::string setting, Fetcher& fetcher)
    : m_setting(std::move(setting)), m_fetcher(&fetcher) {
  if (!m_setting.empty() && m_setting != "none" && !Url::has_scheme(m_setting)) {
    fail(ErrorKind::usage, "TFGET_VENDORS takes `none`, or the URL of a copy of vendors' sites");
  }
}

bool Vendors::offers(const std::string& name) const {
  return m_setting != "none" && !m_is_down && vendor_of(name);
}

std::vector<CandidatePtr> Vendors::flavours_of(const std::string& name,
                                               const std::vector<CandidatePtr>& published) {
  const JsonView vendor = vendor_of(name).value();
  const Strings flavours = vendor["flavours"].strings();
  std::vector<std::vector<CandidatePtr>> pages(flavours.size());
  const auto list = [&](std::size_t index) {
    const Url url = site_at(replace_all(vendor["index"].str(), "{}", flavours[index]), m_setting);
    pages[index] = index_source(Source::Kind::index, url, {}, *m_fetcher)->list(name).files;
  };
  try {
    parallel_for(flavours.size(), list, flavours.size());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) {
      throw;
    }
    if (!m_is_down.exchange(true)) {
      m_fetcher->reporter().warn(
          fmt::format("going on without {}'s own index, which TFGET_VENDORS=none leaves out: {}",
                      vendor["name"].str(), error.what()));
    }
    return {};
  }

  std::map<Version, const IndexFile*> releases;
  for (const CandidatePtr& file : published) {
    const IndexFile*& known = releases.try_emplace(file->build.version, &file->file).first->second;
    known = known->yanked ? &file->file : known;
  }
  std::vector<CandidatePtr> found;
  for (std::size_t index = 0; index < pages.size(); ++index) {
    for (const CandidatePtr& listed : pages[index]) {
      // A page may also list stale files of no flavour.
      const auto flavour = Flavour::of(listed->build.version);
      const auto release = lookup(releases, listed->build.version.without_local());
      if (flavour && flavour->label == flavours[index] && release && !listed->is_sdist) {
        Candidate candidate = *listed;
        candidate.is_from_vendor = true;
        candidate.file.uploaded = (*release)->uploaded;
        candidate.file.yanked = candidate.file.yanked ? candidate.file.yanked : (*release)->yanked;
        found.push_back(shared(std::move(candidate)));
      }
    }
  }
  return found;
}

}  // namespace tfget::inline sources
