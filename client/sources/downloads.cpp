#include "client/sources/downloads.hpp"

#include "schema/base/files.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline sources {
namespace {

constexpr std::string_view allow_vendors =
    "unset TFGET_VENDORS, or set it to the URL of a copy of vendors' sites";

}  // namespace

const DownloadTable& Downloads::table() {
  if (m_own_table.empty()) {
    return pinned_downloads();
  }
  const std::scoped_lock lock(m_mutex);
  if (!m_table) {
    m_table = in_context("TFGET_DOWNLOADS", [&] {
      const Json json = Json::parse(read_text(m_own_table), m_own_table.string());
      return with_rows_of(json.view(), pinned_downloads());
    });
  }
  return *m_table;
}

CandidatePtr Downloads::candidate_of(const MakersDownload& row) {
  const std::scoped_lock lock(m_mutex);
  CandidatePtr& known = m_candidates[&row];
  known = known ? known : shared(row.candidate());
  return known;
}

std::optional<std::uint64_t> Downloads::size_at(const Url& url) {
  if (url.is_file()) {
    return is_file(url.file_path()) ? std::optional(size_of(url.file_path())) : std::nullopt;
  }
  if (m_silent_sites.contains(url.origin())) {
    return std::nullopt;
  }
  try {
    const HttpResponse response =
        m_fetcher->exchange(url, {{"range", "bytes=0-0"}}, {}, limits::mib).response;
    const std::string range = response.header("content-range");
    return response.status == 206 ? parse_uint(cut(range, "/").second) : std::nullopt;
  } catch (const Error& error) {
    throw_if_interrupted();
    m_fetcher->reporter().warn(
        fmt::format("the size of {} is not known: {}", url.filename(), error.what()));
    m_silent_sites.insert(url.origin());
    return std::nullopt;
  }
}

CandidatePtr Downloads::measured(const CandidatePtr& candidate) {
  const Url url = address_of(candidate->file);
  const std::scoped_lock lock(m_mutex);
  if (!m_sizes.contains(url.str())) {
    m_sizes.emplace(url.str(), size_at(url));
  }
  Candidate sized = revision_of(candidate);
  sized.file.size = m_sizes.at(url.str());
  return shared(std::move(sized));
}

std::optional<Downloads::Ban> Downloads::ban(const std::string& no_index) const {
  if (m_vendors == "none") {
    return Ban{"TFGET_VENDORS=none", std::string(allow_vendors)};
  }
  if (m_vendors.empty() && !no_index.empty()) {
    return Ban{no_index,
               "allow an index, or set TFGET_VENDORS to the URL of a copy of vendors' sites"};
  }
  return std::nullopt;
}

Url Downloads::address_of(const IndexFile& file) const {
  if (m_vendors == "none") {
    throw Error(
        ErrorKind::unreachable,
        fmt::format(
            "{} comes from its vendor's site, and TFGET_VENDORS=none turns off such downloads",
            file.filename),
        fmt::format("{}, or use a mirror that has it", allow_vendors), {file.url.shown()});
  }
  if (m_vendors.empty() || file.url.scheme != "https") {
    return file.url;
  }
  Url copy = Url::parse(m_vendors).as_folder();
  copy.path += file.url.authority() + file.url.path;
  copy.query = file.url.query.empty() ? copy.query : file.url.query;
  return copy;
}

void Downloads::warn_if_repinned(const IndexFile& file) {
  for (const MakersDownload& row : table()) {
    if (row.is_repinned && row.sha256 == file.sha256) {
      m_fetcher->reporter().warn(fmt::format(
          "{} is checked against the digest in {}, which is not that of the vendor's own file",
          file.filename, m_own_table.string()));
    }
  }
}

}  // namespace tfget::inline sources
