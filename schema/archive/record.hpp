#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schema/base/digest.hpp"

namespace tfget::inline archive {

/// One line of a RECORD file, which is CSV.
struct RecordRow {
  std::string path;
  std::string hash;  ///< "sha256=BASE64URL", another algorithm, or empty.
  std::string size;
};

std::vector<RecordRow> parse_record(std::string_view text);
std::string format_record(const std::vector<RecordRow>& rows);
std::string record_hash(const Digest& digest);

}  // namespace tfget::inline archive
