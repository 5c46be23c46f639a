// Archives, binaries, and the files that tfget keeps for itself. Nothing is unpacked or undone.

#include <numeric>

#include "client/cache/bytecode_bundle.hpp"
#include "client/env/journal.hpp"
#include "client/mirror/export_base.hpp"
#include "client/mirror/tar.hpp"
#include "registry/inspect/binary/symbol_table.hpp"
#include "registry/inspect/opened_names.hpp"
#include "registry/inspect/sdist.hpp"
#include "registry/inspect/secrets.hpp"
#include "schema/archive/package.hpp"
#include "schema/base/files.hpp"
#include "tests/fuzz/parsers.hpp"

namespace tfget {
namespace {

/// With the checksum of each tar header put right, so that a changed header is still read.
std::string with_tar_checksums(std::string_view input) {
  constexpr std::size_t block = 512;
  constexpr std::size_t checksum = 148;
  constexpr std::size_t magic = 257;
  std::string bytes(input);
  for (std::size_t at = 0; at + block <= bytes.size(); at += block) {
    if (input.substr(at + magic).starts_with("ustar")) {
      bytes.replace(at + checksum, 8, 8, ' ');
      const auto* header = reinterpret_cast<const unsigned char*>(bytes.data() + at);
      const unsigned sum = std::accumulate(header, header + block, 0U);
      bytes.replace(at + checksum, 7, fmt::format("{:06o}", sum) + '\0');
    }
  }
  return bytes;
}

void fuzz_sdist(std::string_view input) {
  const std::string bytes = with_tar_checksums(input);
  is_source_archive(scratch_file("demo-1.0.tar.gz", bytes));
  read_pkg_info(MemorySource(bytes));
}

void fuzz_vendor_package(std::string_view input) {
  const std::string bytes = with_tar_checksums(input);
  ExtractionLimit allowance(bytes.size());
  walk_package(MemorySource(bytes), allowance, [](const Member& member, ByteStream& content) {
    // A sparse member may be of any size.
    if (member.size > limits::mib) {
      return false;
    }
    content.drain([](std::string_view) {});
    return true;
  });
}

/// A path, and from the second line the content.
void fuzz_secrets(std::string_view input) {
  const auto [path, content] = cut(input, "\n");
  secret_in(path, content);
}

void fuzz_symbol_table(std::string_view input) {
  const MemorySource source(input);
  if (const auto binary = read_binary(source)) {
    const ExportSet exports(source, *binary);
    for_each_import(source, *binary, [&](const Import& needed) {
      exports.has(needed.name);
      exports.has_like(needed.name);
    });
  }
}

void fuzz_opened_names(std::string_view input) {
  if (const auto binary = read_binary(MemorySource(input))) {
    const Part part{.module = {"demo/libcudnn.so.9", scratch_file("binary", input), *binary}};
    for (const std::string& name : opened_names(part)) {
      require(!contains_any(name, {"/", "\\"}));
    }
  }
}

void fuzz_journal(std::string_view input) {
  const Path file = scratch_file("environment/journal.json", input);
  const Path root = file.parent_path();
  const Journal journal = Journal::read(root, file);
  const auto require_inside = [&](const Path& path) {
    require(is_within(normal_path(root / path), root));
  };
  for (const Journal::Change& change : journal.changes) {
    for (const Journal::Added& added : change.added) {
      require_inside(added.path);
      journal.staged(added.path);
    }
    for (const Journal::Removed& removed : change.removed) {
      require_inside(removed.path);
      journal.taken(removed);
    }
  }
  std::ranges::for_each(journal.areas, require_inside);
  std::ranges::for_each(journal.made_folders, require_inside);
}

/// The input is a bundle without its digest, since no fuzzer gets past one.
void fuzz_bytecode_bundle(std::string_view input) {
  const Digest digest = Digest::of(input);
  std::size_t size = 0;
  read_bytecode_bundle(scratch_file("bundle", std::string(input).append(digest.bytes())),
                       [&](std::string_view source, std::string_view bytecode) {
                         size += source.size() + bytecode.size();
                       });
  require(size <= input.size() + digest.bytes().size());
}

void fuzz_mirror_export(std::string_view input) {
  const Path file = scratch_file("export.tar", with_tar_checksums(input));
  PartReader parts(file);
  TarReader tar(parts);
  while (const auto member = tar.next()) {
    // A sparse member may be of any size.
    if (member->size > limits::mib) {
      return;
    }
    tar.read([](std::string_view) {});
  }
  unless_error([&] { return ExportBase::read(file); });
}

}  // namespace

FuzzedParsers file_parsers() {
  const std::vector damaged{ErrorKind::usage, ErrorKind::integrity};
  return {{"sdist", fuzz_sdist, damaged},
          {"vendor-package", fuzz_vendor_package, damaged},
          {"secrets", fuzz_secrets, {}},
          {"symbol-table", fuzz_symbol_table, damaged},
          {"opened-names", fuzz_opened_names, damaged},
          {"journal", fuzz_journal, {ErrorKind::failure}},
          {"bytecode-bundle", fuzz_bytecode_bundle, damaged},
          {"mirror-export", fuzz_mirror_export, damaged},
          {"since",
           [](std::string_view input) { require_stable(ExportSince::parse(input)); },
           {ErrorKind::integrity}}};
}

}  // namespace tfget
