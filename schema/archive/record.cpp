#include "schema/archive/record.hpp"

#include "schema/base/encoding.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline archive {
namespace {

std::string take_field(std::string_view& line) {
  std::string field;
  // Within quotes, a doubled quote reads as two quoted runs that meet.
  for (bool first = true; consume(line, "\""); first = false) {
    field.append(first ? "" : "\"").append(take_until(line, "\""));
    consume(line, "\"");
  }
  field += take_until(line, ",");
  consume(line, ",");
  return field;
}

}  // namespace

std::vector<RecordRow> parse_record(std::string_view text) {
  std::vector<RecordRow> rows;
  for (std::string_view line : words(text, "\r\n")) {
    RecordRow row;
    row.path = take_field(line);
    row.hash = take_field(line);
    row.size = take_field(line);
    // A power cut can leave zeros, and the system would end a path at the first of them.
    if (!row.path.empty() && row.path.find('\0') == std::string::npos) {
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

std::string format_record(const std::vector<RecordRow>& rows) {
  std::string text;
  for (const auto& row : rows) {
    if (contains(row.path, ",") || contains(row.path, "\"")) {
      text += "\"" + replace_all(row.path, "\"", "\"\"") + "\"";
    } else {
      text += row.path;
    }
    text.append(",").append(row.hash).append(",").append(row.size).append("\n");
  }
  return text;
}

std::string record_hash(const Digest& digest) {
  return "sha256=" + to_base64url(digest.bytes());
}

}  // namespace tfget::inline archive
