#include "registry/source/index_relay.hpp"

#include <algorithm>
#include <utility>

#include "registry/source/secret_path.hpp"
#include "schema/model/name.hpp"

namespace tfget {
namespace {

std::string as_attribute(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += contains("&<>\"", {&c, 1}) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

}  // namespace

bool IndexRelay::is_needed_for(const PythonIndex& index) {
  return std::ranges::any_of(index.addresses(),
                             [](const Url& url) { return has_secret(url) || !is_safe_route(url); });
}

IndexRelay::IndexRelay(PythonIndex index, const Path& scratch)
    : m_index(std::move(index)),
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
    return number && *number < m_listed.size() ? content_of(m_listed[*number])
                                               : LocalServer::Answer{404};
  } catch (const Error& error) {
    const std::scoped_lock lock(m_mutex);
    m_failure = m_failure.value_or(error);
    return {424};  // pip would try a 5xx again, as the Fetcher already has.
  }
}

LocalServer::Answer IndexRelay::page_of(const std::string& project) {
  std::string html = "<!DOCTYPE html>\n<html><body>\n";
  for (IndexFile& file : m_index.files_of(project)) {
    html += fmt::format("<a href=\"../../files/{}/{}\" data-requires-python=\"{}\"{}>{}</a>\n",
                        m_listed.size(), percent_encode(file.filename),
                        as_attribute(file.requires_python),
                        file.yanked ? " data-yanked=\"yanked\"" : "", as_attribute(file.filename));
    m_listed.push_back(std::move(file));
  }
  return {.html = html + "</body></html>\n"};
}

LocalServer::Answer IndexRelay::content_of(const IndexFile& file) {
  const Path path = m_folder.path() / "file";
  discard(path);
  m_index.fetcher().download(
      {file.url, file.filename, file.sha256, file.size, {}, file.hashes, true}, path);
  return {.file = path};
}

}  // namespace tfget
