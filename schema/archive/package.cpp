#include "schema/archive/package.hpp"

#include <algorithm>

#include "schema/archive/zip.hpp"
#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline archive {
namespace {

/// The script may quote a whole licence.
constexpr std::size_t longest_script = limits::mib;

void ignore(std::string_view /*piece*/) {}

template <class Input>
bool walk_archive(Input& input, ExtractionLimit& allowance, const MemberVisitor& visit) {
  MemberReader reader(input, allowance);
  while (const auto member = reader.next()) {
    if (!visit(*member, reader.content())) {
      return false;
    }
  }
  return true;
}

bool is_conda_part(std::string_view name) {
  return (name.starts_with("pkg-") || name.starts_with("info-")) && name.ends_with(".tar.zst");
}

bool walk_conda(const ByteSource& source, ExtractionLimit& allowance, const MemberVisitor& visit) {
  return walk_archive(source, allowance, [&](const Member& part, ByteStream& content) {
    const bool whole = !is_conda_part(part.name) || walk_archive(content, allowance, visit);
    if (whole) {
      content.drain(ignore);  // The zip's CRC is checked at the end of each part.
    }
    return whole;
  });
}

/// What the first line that starts `name=` assigns, without quotes.
std::string_view shell_value(std::string_view script, std::string_view name) {
  std::string_view value = cut(cut(script, fmt::format("\n{}=", name)).second, "\n").first;
  return consume(value, "\"") ? cut(value, "\"").first : value;
}

/// The script counts its own lines: in `skip` since makeself 2.4.1, and before that in place.
std::size_t script_length(std::string_view start) {
  auto count = parse_uint(shell_value(start, "skip"));
  if (!count) {
    std::string_view rest = cut(start, "offset=`head -n ").second;
    count = parse_uint(take_while(rest, is_digit));
  }
  if (!count) {
    fail(ErrorKind::usage, "its makeself script is cut short, or does not give its own length");
  }
  std::size_t length = 0;
  for (std::uint64_t line = 0; line < *count; ++line) {
    length = start.find('\n', length) + 1;
    if (length == 0) {
      fail(ErrorKind::usage, "its makeself script is cut short, or is longer than the limit of {}",
           human_size(longest_script));
    }
  }
  return length;
}

std::vector<std::uint64_t> payload_sizes(std::string_view script) {
  auto sizes = mapped(words(shell_value(script, "filesizes")),
                      [](const std::string& word) { return parse_uint(word).value_or(0); });
  if (sizes.empty() || includes(sizes, 0U)) {
    fail(ErrorKind::usage, "its makeself script does not give the size of what follows it");
  }
  return sizes;
}

/// Refuses at once what would otherwise show after gigabytes.
void expect_whole_makeself(ByteStream& stream, std::uint64_t size) {
  const std::string_view start = stream.peek(longest_script);
  std::uint64_t expected = script_length(start);
  for (const std::uint64_t payload : payload_sizes(start)) {
    expected += std::min(payload, limits::unpacked);
  }
  if (size < expected) {
    throw Error(ErrorKind::usage,
                fmt::format("it is cut short: it has {} of the {} bytes that its script gives",
                            size, expected),
                "download it again");
  }
}

}  // namespace

bool starts_like_makeself(std::string_view start) {
  start = start.substr(0, limits::kib);
  return start.starts_with("#!") &&
         (contains(lower(start), "generated using makeself") || contains(start, "\nCRCsum="));
}

bool starts_like_debian(std::string_view start) {
  return start.starts_with("!<arch>\ndebian-binary");
}

PackageFormat package_format_of(const ByteSource& source) {
  const std::string start = source.read_start(limits::kib);
  if (starts_like_makeself(start)) {
    return PackageFormat::makeself;
  }
  if (starts_like_debian(start)) {
    return PackageFormat::debian;
  }
  if (start.starts_with("PK\x03\x04")) {
    const Zip zip(source);
    if (zip.entries().size() <= 3 &&
        std::ranges::count_if(zip.entries(), is_conda_part, &ZipEntry::name) == 2) {
      return PackageFormat::conda;
    }
  }
  return PackageFormat::archive;
}

bool walk_debian(ByteStream& stream, ExtractionLimit& allowance, const MemberVisitor& visit) {
  const auto visit_control = [&](Member member, ByteStream& content) {
    member.name = std::string(debian_control_folder) + normal_member_path(member.name);
    return visit(member, content);
  };
  bool has_data = false;
  const bool whole = walk_archive(stream, allowance, [&](const Member& part, ByteStream& content) {
    if (part.name.starts_with("control.tar")) {
      return walk_archive(content, allowance, visit_control);
    }
    const bool data = part.name.starts_with("data.tar");
    has_data = has_data || data;
    return !data || walk_archive(content, allowance, visit);
  });
  if (whole && !has_data) {
    throw Error(ErrorKind::usage, "it is a Debian package that is cut short before its files",
                "download it again");
  }
  return whole;
}

bool walk_makeself(ByteStream& stream, ExtractionLimit& allowance, const MemberVisitor& visit) {
  const std::string_view start = stream.peek(longest_script);
  const std::size_t length = script_length(start);
  const auto sizes = payload_sizes(start.substr(0, length));
  ByteStream(stream.part(length)).drain(ignore);
  for (const std::uint64_t size : sizes) {
    ByteStream payload(stream.part(size));
    if (!walk_archive(payload, allowance, visit)) {
      return false;
    }
    payload.drain(ignore);
  }
  return true;
}

bool walk_package(const ByteSource& source, ExtractionLimit& allowance,
                  const MemberVisitor& visit) {
  ByteStream stream(source);
  switch (package_format_of(source)) {
    case PackageFormat::conda:
      return walk_conda(source, allowance, visit);
    case PackageFormat::debian:
      return walk_debian(stream, allowance, visit);
    case PackageFormat::makeself:
      expect_whole_makeself(stream, source.size());
      return walk_makeself(stream, allowance, visit);
    case PackageFormat::archive:
      break;
  }
  return walk_archive(source, allowance, visit);
}

std::string makeself_label(ByteStream& stream) {
  return std::string(shell_value(stream.peek(longest_script), "label"));
}

}  // namespace tfget::inline archive
