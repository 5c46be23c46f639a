#include "client/cache/layout.hpp"

#include <algorithm>
#include <array>

#include "schema/base/files.hpp"

namespace tfget::cache_layout {
namespace {

/// A name of so many hex digits, between a prefix and an ending. An ending of `-` stands for that
/// and a Python ABI.
struct NameRule {
  std::string_view folder;
  std::size_t digits;
  std::string_view ending;
  std::string_view prefix;

  bool fits(std::string_view name) const {
    const auto is_hex = [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); };
    return consume(name, prefix) && take_while(name, is_hex).size() == digits &&
           (ending == "-" ? name.starts_with('-') && !contains(name, ".") : name == ending);
  }
};

constexpr std::string_view any_folder = "*";
constexpr auto name_rules = std::to_array<NameRule>({{entries, 64},
                                                     {archives, 64},
                                                     {bytecode, 64},
                                                     {readings, 64, ".seen"},
                                                     {readings, 64, ".json"},
                                                     {readings, 64, ".hashes"},
                                                     {pool, 64},
                                                     {downloads, 64, ".part"},
                                                     {downloads, 16, "", "tfget-tmp-"},
                                                     {drafts, 64},
                                                     {locks, 64},
                                                     {trash, 16},
                                                     {"built", 64, "-"},
                                                     {"built", 16, "", "tfget-tmp-"},
                                                     {"builders", 12},
                                                     {"builders", 12, ".lock"},
                                                     {"builders", 16, "", "tfget-tmp-"},
                                                     {"interpreters", 12},
                                                     {"memos", 12, ".json"},
                                                     {"mirroring", 12},
                                                     {any_folder, 16, "", ".tmp-"}});

}  // namespace

bool is_own_name(std::string_view folder, std::string_view name) {
  return std::ranges::any_of(
             name_rules,
             [&](const NameRule& rule) {
               return (folder.empty() && rule.folder == name) ||
                      ((rule.folder == folder || rule.folder == any_folder) && rule.fits(name));
             }) ||
         (folder.empty() && name == "default-index");
}

Path move_to_trash(const Path& root, const Path& path) {
  Path place = root / trash / random_hex(8);
  if (try_make_directories(place.parent_path()) || try_move(path, place)) {
    discard(path);  // A full disk may have no room for another name.
  }
  return place;
}

}  // namespace tfget::cache_layout
