#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "client/mirror/parts.hpp"

struct archive;

// A plain tar of regular files, streamed through libarchive.

namespace tfget::inline mirror {

class TarWriter {
 public:
  explicit TarWriter(PartWriter& output);
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;
  ~TarWriter();

  /// `watch`, if given, sees each piece as it passes.
  void add(const std::string& path, const ByteSource& content, const ByteSink& watch = {});
  void finish();

 private:
  void check(std::int64_t status) const;

  PartWriter* m_output;
  /// No exception may cross libarchive, so one waits here.
  std::exception_ptr m_failure;
  std::unique_ptr<::archive, int (*)(::archive*)> m_archive;
};

class TarReader {
 public:
  explicit TarReader(PartReader& input);
  TarReader(const TarReader&) = delete;
  TarReader& operator=(const TarReader&) = delete;
  ~TarReader() = default;

  struct Member {
    std::string path;
    std::uint64_t size;
  };
  /// The next file; nothing at the end. Folders are skipped, and links and the like are an Error.
  std::optional<Member> next();
  void read(const ByteSink& sink);

 private:
  void check(std::int64_t status) const;

  PartReader* m_input;
  std::exception_ptr m_failure;
  std::unique_ptr<::archive, int (*)(::archive*)> m_archive;
};

}  // namespace tfget::inline mirror
