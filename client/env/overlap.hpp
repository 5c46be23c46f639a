#pragma once

#include <optional>
#include <string>

#include "client/env/layout.hpp"

// When two packages may hold one path with different bytes. Pure.

namespace tfget::inline env {

/// One package's side of such a path.
struct Holder {
  const Metadata* package = nullptr;
  /// The file, if `is_judged_by_text` and it is known.
  std::optional<std::string> text;
  /// Whether the package declares a script of this name.
  bool declares_script = false;
};

/// Whose file may stand for both.
enum class Serves { neither, either, first, second };

Serves judge_overlap(const std::string& path, const Holder& first, const Holder& second,
                     const Layout& layout);

/// Whether the verdict on `path` depends on what a file of this size says.
bool is_judged_by_text(const std::string& path, std::uint64_t size, const Layout& layout);
/// Whether a package that holds this text at `path` can expect others to hold the path too.
bool invites_overlap(const std::string& path, std::string_view text, const Layout& layout);

/// `path` from the folder of packages that holds it; empty if none does.
std::string_view inside_site(std::string_view path, const Layout& layout);

/// Whether Python may take `module`, a path from site-packages without its ending, from the project
/// `winner` although `loser` has one too.
bool may_shadow(std::string_view module, const std::string& winner, const std::string& loser);

}  // namespace tfget::inline env
