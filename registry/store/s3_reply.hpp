#pragma once

#include <map>
#include <string>
#include <vector>

namespace tfget::inline store {

/// The XML of an S3 answer, which is two levels deep. Text that is not XML reads as empty.
struct S3Reply {
  using Fields = std::map<std::string, std::string>;

  std::string kind;  ///< The top element, such as "ListBucketResult" or "Error".
  Fields fields;
  /// Its `Contents` or `Upload` elements.
  std::vector<Fields> entries;

  static S3Reply parse(const std::string& xml);
};

}  // namespace tfget::inline store
