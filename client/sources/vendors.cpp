#include "client/sources/vendors.hpp"

#include <span>

#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline sources {
namespace {

constexpr std::size_t pages_at_once = 16;

/// For each release, a file that is not yanked, if there is one.
std::map<Version, const IndexFile*> releases_in(const std::vector<CandidatePtr>& published) {
  std::map<Version, const IndexFile*> releases;
  for (const CandidatePtr& file : published) {
    const IndexFile*& known = releases.try_emplace(file->build.version, &file->file).first->second;
    known = known->yanked ? &file->file : known;
  }
  return releases;
}

/// Nothing for an sdist, or a stale file of no flavour, which a page may also list.
std::optional<Candidate> as_flavour(Candidate listed, const Vendor& maker, const VendorPage& page) {
  if (maker.is_unlabelled && !listed.is_sdist && !listed.flavour()) {
    listed.variant = std::make_shared<const Variant>(Variant{page.flavour.label});
    listed.build = with_needs_of_flavour(std::move(listed.build), page.flavour);
    listed.knowledge = Knowledge::label;
  }
  const auto flavour = listed.flavour();
  if (!flavour || listed.is_sdist ||
      (!page.flavour.label.empty() && flavour->label != page.flavour.label)) {
    return std::nullopt;
  }
  listed.is_from_vendor = true;
  return listed;
}

}  // namespace

Vendors::Vendors(std::string setting, Fetcher& fetcher)
    : m_setting(std::move(setting)), m_fetcher(&fetcher) {
  if (!m_setting.empty() && m_setting != "none" && !Url::has_scheme(m_setting)) {
    fail(ErrorKind::usage, "TFGET_VENDORS takes `none`, or the URL of a copy of vendors' sites");
  }
}

bool Vendors::offers(const std::string& name) const {
  const Vendor* maker = m_setting != "none" ? maker_of(name) : nullptr;
  const std::scoped_lock lock(m_mutex);
  return maker != nullptr && !m_down.contains(maker);
}

Url Vendors::address_of(const std::string& address) const {
  if (!Url::has_scheme(m_setting)) {
    return Url::parse(address);
  }
  const Url copies = Url::parse(m_setting).as_folder();
  Url url = copies.resolve("./" + std::string(cut(address, "://").second));
  url.credentials = copies.credentials;
  return url;
}

/// A copy of a page may still link to another host, or to the root of its own.
Url Vendors::link_in_copy(const Url& link, const VendorPage& page) const {
  if (!Url::has_scheme(m_setting)) {
    return link;
  }
  const Url copies = Url::parse(m_setting).as_folder();
  const bool is_on_copy = link.origin() == copies.origin();
  if (std::string_view path = link.path;
      is_on_copy && consume(path, copies.path) && contains(cut(path, "/").first, ".")) {
    return link;
  }
  const std::string host = is_on_copy ? Url::parse(page.address).authority() : link.authority();
  return copies.resolve("./" + host + link.path + link.query);
}

const Source& Vendors::source_of(const Vendor& maker, const VendorPage& page) {
  const std::scoped_lock lock(m_mutex);
  SourcePtr& source = m_sources[page.address];
  if (!source) {
    source = index_source(maker.has_links ? Source::Kind::links : Source::Kind::index,
                          address_of(page.address), {}, *m_fetcher);
  }
  return *source;
}

std::vector<std::vector<CandidatePtr>> Vendors::read(const Vendor& maker, const std::string& name,
                                                     const std::vector<VendorPage>& pages) {
  std::vector<std::vector<CandidatePtr>> files(pages.size());
  Strings problems(pages.size());
  const auto read_from = [&](std::size_t first, std::size_t count) {
    const auto read_one = [&](std::size_t offset) {
      try {
        files[first + offset] = source_of(maker, pages[first + offset]).list(name).files;
      } catch (const Error& error) {
        throw_if_interrupted();
        problems[first + offset] = error.what();
      }
    };
    parallel_for(count, read_one, pages_at_once);
  };
  // If none of the first answers, the rest are not waited for.
  const std::size_t first = std::min(pages.size(), pages_at_once);
  read_from(0, first);
  const bool is_down = first > 0 && !includes(std::span(problems).first(first), "");
  read_from(first, is_down ? 0 : pages.size() - first);
  std::erase(problems, "");
  const std::scoped_lock lock(m_mutex);
  m_asked.insert(&maker);
  if (is_down ? m_down.insert(&maker).second : !problems.empty()) {
    m_fetcher->reporter().warn(fmt::format(
        "going on without {}{}'s own index (set TFGET_VENDORS=none to skip it): {}",
        is_down ? "" : count_of(problems.size(), "page") + " of ", maker.name, problems.front()));
  }
  return files;
}

std::vector<CandidatePtr> Vendors::flavours_of(const std::string& name,
                                               const std::vector<CandidatePtr>& published) {
  const Vendor& maker = *maker_of(name);
  const bool is_unpublished = includes(maker.unpublished, name);
  if (published.empty() && !is_unpublished) {
    return {};
  }
  const auto releases = releases_in(published);
  const std::vector<VendorPage> pages = maker.pages(published);
  const auto files = read(maker, name, pages);
  std::vector<CandidatePtr> found;
  for (std::size_t index = 0; index < pages.size(); ++index) {
    for (const CandidatePtr& listed : files[index]) {
      const auto release = lookup(releases, listed->build.version.without_local());
      auto candidate = as_flavour(*listed, maker, pages[index]);
      if (!candidate || (!release && !is_unpublished)) {
        continue;
      }
      IndexFile& file = candidate->file;
      file.url = link_in_copy(file.url, pages[index]);
      if (release) {
        file.uploaded = (*release)->uploaded;
        file.yanked = file.yanked ? file.yanked : (*release)->yanked;
      }
      found.push_back(shared(std::move(*candidate)));
    }
  }
  return found;
}

std::vector<VendorOffer> Vendors::offers_for(const VendorQuery& query) const {
  const std::scoped_lock lock(m_mutex);
  std::vector<VendorOffer> offers;
  for (const Vendor* vendor : vendors_of(query.name)) {
    if (const auto page = m_asked.contains(vendor) ? std::nullopt : vendor->page_for(query)) {
      offers.push_back({vendor->is_third_party
                            ? fmt::format("the wheels of {}, a third party", vendor->name)
                            : fmt::format("{}'s own wheels", vendor->name),
                        vendor->has_links ? "--find-links" : "--extra-index-url",
                        address_of(page->address).str()});
    }
  }
  return offers;
}

}  // namespace tfget::inline sources
