#pragma once

#include <functional>
#include <optional>
#include <string>

#include "schema/base/bytes.hpp"

namespace tfget::inline server {

/// Reads multipart/form-data as it comes, in constant memory. What is malformed is a usage Error.
class MultipartReader {
 public:
  /// Called at the start of each part, and says where its bytes go.
  using OnPart =
      std::function<ByteSink(const std::string& name, const std::optional<std::string>& filename)>;
  MultipartReader(std::string_view content_type, OnPart on_part);

  void feed(std::string_view bytes);
  /// An Error unless the closing boundary has come.
  void finish() const;

 private:
  bool read_content();
  bool read_header();

  enum class Place { content, header, end };
  std::string m_delimiter;
  OnPart m_on_part;
  ByteSink m_sink = [](std::string_view) {};
  Place m_place = Place::content;
  std::string m_unread = "\r\n";  ///< The first boundary need not follow a line break.
};

}  // namespace tfget::inline server
