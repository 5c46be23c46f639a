#pragma once

#include <string>
#include <string_view>

#include "registry/inspect/artifact.hpp"
#include "schema/trust/statement.hpp"

// A server reads strangers' binaries in a child process, with limits on its memory and its time.

namespace tfget::inline server {

/// The first argument with which the program is that child.
inline constexpr std::string_view inspection_command = "__inspect";
/// The child's work, given the arguments that follow. Returns its exit code.
int run_inspection(const Strings& arguments);

struct Inspection {
  /// Without a smoke script. Its build still has its leaks, and its pack is the one that was given.
  Statement statement;
  std::string manifest;
  /// Why that pack does not hold the file's own files; empty if it does.
  std::string pack_fault;
  bool is_worth_packing = false;
  /// Each file in it that seems to hold a secret, in words.
  Strings secrets;
};

/// `file` is alone in a folder, beside which the child may write. A file that cannot be read within
/// the limits is a usage Error. `pack` may be empty.
Inspection inspect_apart(const Path& file, const ArtifactHints& hints, const Path& pack);

/// `make_pack` for such a file, which is a wheel.
std::optional<BlobId> pack_apart(const Path& file, const Path& pack);

}  // namespace tfget::inline server
