#include "schema/model/manifest.hpp"

#include <algorithm>
#include <utility>

#include "schema/base/encoding.hpp"
#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline model {
namespace {

bool is_covered(const ManifestFile& file) {
  return file.blocks.size() ==
         (file.size > Manifest::block_size ? (file.size - 1) / Manifest::block_size + 1 : 0);
}

}  // namespace

void check_archive_path(std::string_view path) {
  const auto refuse = [&](std::string_view why) {
    fail(ErrorKind::usage, "the path {} {}", quoted_input(path), why);
  };
  if (path.size() > limits::archive_path) {
    refuse(fmt::format("is longer than the limit of {} bytes", limits::archive_path));
  }
  if (path.starts_with('/') || (path.size() >= 2 && path[1] == ':')) {
    refuse("is absolute, and would be written outside the target folder");
  }
  if (std::ranges::any_of(path,
                          [](unsigned char c) { return c < 0x20 || c == 0x7f || c == '\\'; }) ||
      !is_utf8(path)) {
    refuse("holds a backslash, a control character or invalid UTF-8");
  }
  for (std::size_t start = 0; start <= path.size();) {
    const std::string_view segment = path.substr(start, path.find('/', start) - start);
    start += segment.size() + 1;
    if (segment == "..") {
      refuse("climbs outside the target folder");
    }
    if (segment.empty() || segment == ".") {
      refuse("has an empty or `.` segment");
    }
  }
}

Manifest Manifest::parse(std::string_view text, std::string_view what) {
  if (auto plain = try_parse_plain(text); plain && std::ranges::all_of(plain->files, is_covered)) {
    for (const ManifestFile& file : plain->files) {
      check_archive_path(file.path);
    }
    return std::move(*plain);
  }
  const Json document = Json::parse(text, what, ErrorKind::integrity);
  const JsonView json = document.view();
  json.expect_format(1);
  if (json["block_size"].size() != block_size) {
    json["block_size"].reject("is not the size that format 1 uses");
  }
  Manifest manifest;
  const std::vector<JsonView> items = json["files"].items();
  manifest.files.reserve(items.size());
  for (const auto& item : items) {
    ManifestFile file{item["path"].str(),
                      item["mode"].str() == "755",
                      item["size"].size(),
                      item["sha256"].as<Digest>(),
                      {},
                      item["link"].str_or()};
    check_archive_path(file.path);
    file.blocks = mapped(item["blocks"].items(), &JsonView::as<Digest>);
    if (!is_covered(file)) {
      item["blocks"].reject("does not cover the file");
    }
    manifest.files.push_back(std::move(file));
  }
  return manifest;
}

void FileHasher::update(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto piece = bytes.substr(0, Manifest::block_size - m_file.size % Manifest::block_size);
    if (m_file.size > 0 && m_file.size % Manifest::block_size == 0) {
      // The first block is not hashed twice: its digest is the whole file's so far.
      m_file.blocks.push_back(m_file.blocks.empty() ? m_whole.so_far() : m_block.finish());
    }
    m_whole.update(piece);
    if (!m_file.blocks.empty()) {
      m_block.update(piece);
    }
    m_file.size += piece.size();
    bytes.remove_prefix(piece.size());
  }
}

ManifestFile FileHasher::finish(std::string path, bool executable) {
  if (!m_file.blocks.empty()) {
    m_file.blocks.push_back(m_block.finish());
  }
  m_file.path = std::move(path);
  m_file.executable = executable;
  m_file.sha256 = m_whole.finish();
  return std::exchange(m_file, {});
}

}  // namespace tfget::inline model
