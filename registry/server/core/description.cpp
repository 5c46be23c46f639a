#include "registry/server/core/description.hpp"

#include "registry/inspect/sdist.hpp"
#include "schema/archive/wheel.hpp"
#include "schema/base/encoding.hpp"
#include "schema/model/metadata.hpp"

namespace tfget::inline server {

Description Description::of_metadata(std::string_view metadata) {
  constexpr std::size_t longest = std::size_t{64} * 1024;
  const std::string plain =
      replace_all(with_valid_utf8(metadata.substr(0, 2 * longest)), "\r\n", "\n");
  const Headers headers = parse_headers(plain);
  const auto stated = [](std::string_view value) {
    return trim(value) == "UNKNOWN" ? "" : with_valid_utf8(trim(value).substr(0, longest));
  };
  return {stated(first_header(headers, "summary")),
          stated(headers.contains("description") ? first_header(headers, "description")
                                                 : std::string(cut(plain, "\n\n").second))};
}

Description Description::of_file(const ByteSource& file, ArtifactKind kind) {
  const auto metadata = [&] {
    if (kind == ArtifactKind::wheel) {
      return read_wheel_metadata(Zip(file));
    }
    return kind == ArtifactKind::sdist ? read_pkg_info(file).value_or("") : "";
  };
  return of_metadata(unless_error(metadata).value_or(""));
}

std::string Description::readable_text() const {
  Strings paragraphs;
  for (std::string_view rest = text; !rest.empty(); rest = cut(rest, "\n\n").second) {
    const std::string_view paragraph = cut(rest, "\n\n").first;
    const std::string_view start = trim(paragraph);
    const bool is_decoration = starts_with_any(start, {"[![", "![", ".. image::", ".. |"}) ||
                               (start.starts_with('<') && start.ends_with('>'));
    if (!start.empty() && !is_decoration) {
      paragraphs.emplace_back(paragraph);
    }
  }
  return join(paragraphs, "\n\n");
}

bool Description::is_same_as(const Description& other) const {
  constexpr std::size_t least_words = 20;
  const Strings own = words(text);
  return summary == other.summary && own.size() >= least_words && own == words(other.text);
}

}  // namespace tfget::inline server
