#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/conda/package.hpp"

// What micromamba, mamba and conda print with --json, read without any I/O.

namespace tfget::inline conda {

struct CondaSettings {
  Strings channels;
  Strings allowed;  ///< If there are any, no other channel may be used.
  Strings denied;
  Strings package_folders;
  bool offline = false;

  static CondaSettings from_json(const JsonView& json);
  /// Whether conda-forge is not among the channels, and may be added to them.
  bool may_add_forge() const;
};

/// The JSON object in a program's output, past any banner; nothing if there is none.
std::optional<Json> conda_document(std::string_view output);

/// The address of a package or a channel. What mamba has replaced by
/// asterisks is taken from the nearest of `known`, the channels as the user wrote them.
Url conda_url(std::string_view text, const std::vector<Url>& known);
/// The addresses in a settings file or a variable that have a password or a token.
std::vector<Url> secret_channels_in(std::string_view text);
/// The same from the file that `mamba auth login` writes.
std::vector<Url> secret_channels_in_logins(const JsonView& logins);

/// Nothing if it has no SHA-256, or no name or address that can be used.
std::optional<CondaPackage> package_from_record(const JsonView& record,
                                                const std::vector<Url>& known);
/// The records in the answer to a search for `name`.
std::vector<JsonView> found_records(const JsonView& answer, const std::string& name);

struct CondaComplaint {
  /// Whether the channels were read, and hold nothing that meets the request.
  bool unsatisfiable = false;
  Strings lines;  ///< Without secrets.
};
CondaComplaint complaint_in(const std::optional<Json>& answer, const Strings& last_lines);

}  // namespace tfget::inline conda
