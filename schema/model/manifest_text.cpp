// A manifest has a line's worth of JSON for each of tens of thousands of files, and every install
// reads one. So its one canonical spelling is written and read directly.

#include <algorithm>

#include "schema/base/json.hpp"
#include "schema/base/text.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline model {
namespace {

constexpr std::string_view text_start = R"({"block_size":8388608,"files":[)";
constexpr std::string_view text_end = R"(],"format":1})";
static_assert(Manifest::block_size == 8'388'608);

/// Drops `before`, a string in which nothing is escaped, and its closing quote.
std::optional<std::string_view> take_string(std::string_view& text, std::string_view before) {
  if (!consume(text, before)) {
    return std::nullopt;
  }
  const std::string_view value = text.substr(0, text.find('"'));
  text.remove_prefix(value.size());
  return consume(text, "\"") && value.find('\\') == std::string_view::npos ? std::optional(value)
                                                                           : std::nullopt;
}

std::optional<Digest> take_digest(std::string_view& text, std::string_view before) {
  return Digest::try_parse(take_string(text, before).value_or(""));
}

std::optional<ManifestFile> take_file(std::string_view& text) {
  ManifestFile file;
  if (consume(text, R"({"blocks":[)")) {
    do {
      const auto block = take_digest(text, "\"");
      if (!block) {
        return std::nullopt;
      }
      file.blocks.push_back(*block);
    } while (consume(text, ","));
  }
  const auto mode = take_string(text, file.blocks.empty() ? R"({"mode":")" : R"(],"mode":")");
  const auto path = take_string(text, R"(,"path":")");
  const auto sha256 = take_digest(text, R"(,"sha256":")");
  const auto digits = consume(text, R"(,"size":)") ? take_while(text, is_digit) : "";
  const std::uint64_t size = parse_uint(digits).value_or(UINT64_MAX);
  if ((mode != "644" && mode != "755") || !path || !sha256 || size > INT64_MAX ||
      (digits.starts_with('0') && digits != "0") || !consume(text, "}")) {
    return std::nullopt;
  }
  return ManifestFile{std::string(*path), mode == "755", size, *sha256, std::move(file.blocks)};
}

}  // namespace

std::optional<Manifest> Manifest::try_parse_plain(std::string_view text) {
  if (!consume(text, text_start)) {
    return std::nullopt;
  }
  Manifest manifest;
  do {
    auto file = take_file(text);
    if (!file) {
      return std::nullopt;
    }
    manifest.files.push_back(std::move(*file));
  } while (consume(text, ","));
  return text == text_end ? std::optional(std::move(manifest)) : std::nullopt;
}

std::string Manifest::str() const {
  std::string text(text_start);
  for (const ManifestFile& file : files) {
    text += &file == files.data() ? "{" : ",{";
    for (const Digest& block : file.blocks) {
      text.append(&block == file.blocks.data() ? R"("blocks":[")" : R"(",")").append(block.hex());
    }
    text += file.blocks.empty() ? "" : R"("],)";
    if (!file.link.empty()) {
      append_json_string(text += R"("link":)", file.link);
      text += ',';
    }
    append_json_string(
        text += file.executable ? R"("mode":"755","path":)" : R"("mode":"644","path":)", file.path);
    text.append(R"(,"sha256":")").append(file.sha256.hex()).append(R"(","size":)");
    text.append(std::to_string(file.size)).append("}");
  }
  return text += text_end;
}

}  // namespace tfget::inline model
