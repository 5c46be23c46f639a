#include "registry/store/own_names.hpp"

#include <algorithm>

#include "registry/store/public_tree.hpp"
#include "schema/base/files.hpp"
#include "schema/trust/deleted.hpp"
#include "schema/trust/index.hpp"
#include "schema/trust/policy.hpp"
#include "schema/trust/pruned.hpp"

namespace tfget::inline store {
namespace {

constexpr std::size_t random_digits = 16;

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits &&
         std::ranges::all_of(text, [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); });
}

}  // namespace

bool is_digest_name(std::string_view name) {
  return is_hex(name, 64);
}

bool is_draft_name(std::string_view name) {
  return (consume(name, ".tmp-") || consume(name, "tfget-tmp-")) && is_hex(name, random_digits);
}

bool is_signed_path(std::string_view path) {
  if (consume(path, "metadata/")) {
    const auto [version, role] = cut(path, ".");
    return path == "timestamp.json" ||
           (parse_uint(version) &&
            (role == "root.json" || role == "snapshot.json" || role == "targets.json"));
  }
  if (!consume(path, "targets/")) {
    return false;
  }
  const bool is_index = consume(path, "projects/");
  const auto [digest, name] = cut(path, ".");
  return is_digest_name(digest) &&
         (is_index ? project_of_target("projects/" + std::string(name)).has_value()
                   : name == publishers_target || name == policy_target || name == pruned_target ||
                         name == deleted_target);
}

bool is_blob_path(std::string_view path) {
  return consume(path, PublicTree::blob_folder) && is_digest_name(path);
}

bool is_upload_path(std::string_view path) {
  if (!consume(path, PublicTree::upload_folder)) {
    return false;
  }
  const auto [upload, piece] = cut(path, ".");
  const Strings parts = split(upload, '-');
  const auto [offset, length] = cut(piece, "-");
  return parts.size() == 3 && is_hex(parts[0], 12) && is_digest_name(parts[1]) &&
         parse_uint(parts[2]) && (upload == path || (parse_uint(offset) && parse_uint(length)));
}

bool is_probe_path(std::string_view path) {
  return consume(path, PublicTree::upload_folder) && consume(path, "probe-") &&
         is_hex(path, random_digits);
}

bool is_behind_link(const Path& folder, std::string_view inner) {
  Path path = folder;
  return std::ranges::any_of(words(inner, "/"),
                             [&](const std::string& name) { return is_link(path /= name); });
}

bool holds_only_drafts(const Path& folder) {
  return !stamp_of(folder) ||
         (is_folder(folder) && std::ranges::all_of(list_folder(folder), [](const Path& entry) {
            return is_draft_name(entry.filename().string());
          }));
}

void discard_drafts(const Path& folder) {
  for (const Path& entry : list_folder(folder)) {
    if (is_draft_name(entry.filename().string())) {
      discard(entry);
    }
  }
}

}  // namespace tfget::inline store
