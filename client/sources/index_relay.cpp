#include "client/sources/index_relay.hpp"

#include <utility>

#include "schema/model/name.hpp"

namespace tfget::inline sources {
namespace {

std::string as_attribute(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += contains("&<>\"", {&c, 1}) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

}  // namespace

IndexRelay::IndexRelay(Lister list, Fetcher& fetcher, const Path& scratch)
    : m_list(std::move(list)),
      m_fetcher(&fetcher),
      m_folder(scratch),
      m_server([this](std::string_view path) { return answer(path); }) {}

std::optional<Error> IndexRelay::take_failure() {
  const std::scoped_lock lock(m_mutex);
  return std::exchange(m_failure, std::nullopt);
}

LocalServer::Answer IndexRelay::answer(std::string_view path) {
  const Strings parts = words(path, "/");
  try {
    if (parts.size() == 2 && parts[0] == "simple" && is_project_name(parts[1])) {
      return page_of(normal_name(parts[1]));
    }
    const auto number =
        parts.size() == 3 && parts[0] == "files" ? parse_uint(parts[1]) : std::nullopt;
    return number && *number < m_listed.size() ? content_of(*m_listed[*number])
                                               : LocalServer::Answer{404};
  } catch (const Error& error) {
    const std::scoped_lock lock(m_mutex);
    m_failure = m_failure.value_or(error);
    return {424};  // pip would try a 5xx again, as the Fetcher already has.
  }
}

LocalServer::Answer IndexRelay::page_of(const std::string& project) {
  std::string html = "<!DOCTYPE html>\n<html><body>\n";
  for (const CandidatePtr& candidate : m_list(project)) {
    const IndexFile& file = candidate->file;
    html += fmt::format("<a href=\"../../files/{}/{}\" data-requires-python=\"{}\"{}>{}</a>\n",
                        m_listed.size(), percent_encode(file.filename),
                        as_attribute(file.requires_python),
                        file.yanked ? " data-yanked=\"yanked\"" : "", as_attribute(file.filename));
    m_listed.push_back(candidate);
  }
  return {.html = html + "</body></html>\n"};
}

LocalServer::Answer IndexRelay::content_of(const Candidate& candidate) {
  const IndexFile& file = candidate.file;
  const Path path = m_folder.path() / "file";
  discard(path);
  m_fetcher->download({file.url,
                       file.filename,
                       file.sha256,
                       file.size,
                       {},
                       file.hashes,
                       candidate.origin == Origin::index},
                      path);
  return {.file = path};
}

}  // namespace tfget::inline sources
