#pragma once

#include <memory>
#include <optional>
#include <string>

#include "schema/archive/stream.hpp"

namespace tfget::inline archive {

/// What one file may unpack to, with all the archives inside it. Passing that is an Error.
class ExtractionLimit {
 public:
  explicit ExtractionLimit(std::uint64_t file_size);

  /// Counts a member whether or not it is read, since passing over it takes as long.
  void add_member(std::size_t name_bytes, std::uint64_t size);
  /// Counts what a decompressor gave, which includes headers and padding.
  void add_decoded(std::size_t bytes);

 private:
  [[noreturn]] void refuse() const;

  std::uint64_t m_limit;
  std::uint64_t m_members = 0;
  std::uint64_t m_name_bytes = 0;
  std::uint64_t m_content = 0;
  std::uint64_t m_decoded = 0;
};

struct Member {
  enum class Type { file, folder, link, hard_link, special };

  std::string name;  ///< As the archive spells it, unchecked.
  Type type = Type::file;
  std::uint64_t size = 0;
  bool executable = false;
  std::string target;  ///< Of either kind of link.
};

/// `name` without a leading `./` or a final slash.
std::string normal_member_path(std::string_view name);

/// Reads an archive's members in order, in constant memory. It borrows what it is given.
class MemberReader {
 public:
  /// A tar (plain, gzip, bzip2, xz or zstd) or an ar archive.
  MemberReader(ByteStream& stream, ExtractionLimit& allowance);
  /// Those, a zip or a 7z.
  MemberReader(const ByteSource& source, ExtractionLimit& allowance);
  MemberReader(const MemberReader&) = delete;
  MemberReader& operator=(const MemberReader&) = delete;
  ~MemberReader();

  /// Nothing at the end, by when the checksums of the compression have been checked.
  std::optional<Member> next();
  /// The bytes of the member that `next` gave.
  ByteStream& content();

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace tfget::inline archive
